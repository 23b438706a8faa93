"""How large a result a function will build. Each limit is far above real use."""

from trueup.hcl.evaluation.scope import FunctionError
from trueup.hcl.syntax.limits import MAX_TEXT

MAX_ELEMENTS = 1_000_000


def check_text_size(size: int) -> None:
    if size > MAX_TEXT:
        raise FunctionError(f"the result would be larger than the limit of {MAX_TEXT // 2**20} MiB")


def check_element_count(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise FunctionError(f"the result would have more than the limit of {MAX_ELEMENTS:,} elements")
