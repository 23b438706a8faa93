from scripts.reference.pages import FOLDER, SECTIONS, page_text

for name in SECTIONS:
    (FOLDER / name).write_text(page_text(name), encoding="utf-8")
