"""How CPU time grows on shapes of code that invite quadratic work: `python -m benchmarks.shapes`.

Each shape runs at one size and at ten times that. Exits 1 if any takes more than 12 times the CPU there.

To add a shape, write a function that takes a `Root` and a size, prepares the root's folder, and returns the
`Cost` of the one command that is measured. `shape` registers it with its smaller size.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.page import conditions, publish, table
from benchmarks.runs import Root, environment, names_from, parser

LIMIT = 12
SHAPES = {}


def shape(label, size):
    def register(measure):
        SHAPES[measure.__name__] = label, size, measure
        return measure

    return register


def write(root, files):
    """Put these texts in the root's folder, by name, and initialise it."""
    for name, text in files.items():
        (root.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (root.folder / name).write_text(text)
    root.run("init")


@shape("`depends_on` between two modules, apply", 100)
def module_depends_on(root, size):
    main = """
module "lower" { source = "./layer" }
module "upper" {
  source     = "./layer"
  depends_on = [module.lower]
}
"""
    layer = "".join(f'resource "terraform_data" "part{number}" {{}}\n' for number in range(size))
    write(root, {"main.tf": main, "layer/main.tf": layer})
    return root.apply()


@shape("`element(r[*].id, count.index)`, plan", 400)
def element_of_splat(root, size):
    main = f"""
resource "terraform_data" "disk" {{ count = {size} }}
resource "terraform_data" "mount" {{
  count = {size}
  input = element(terraform_data.disk[*].id, count.index)
}}
"""
    write(root, {"main.tf": main})
    return root.run("plan")


@shape("`contains(keys(m), k)` in a `for`, plan", 300)
def contains_keys(root, size):
    main = f"""
locals {{
  names  = [for pair in setproduct(range({size // 100}), range(100)) : "n${{pair[0]}}x${{pair[1]}}"]
  owners = {{ for name in local.names : name => upper(name) }}
}}
output "owned" {{
  value = length([for name in local.names : name if contains(keys(local.owners), name)])
}}
"""
    write(root, {"main.tf": main})
    return root.run("plan")


@shape("`state split` with a `moved` block for each instance", 300)
def split_with_moves(root, size):
    main = f"""
resource "terraform_data" "stays" {{}}
resource "terraform_data" "web" {{
  for_each = toset([for pair in setproduct(range({size // 100}), range(100)) : "k${{100*pair[0]+pair[1]}}"])
}}
"""
    write(root, {"main.tf": main})
    root.apply()
    moved = 'moved {{\n  from = terraform_data.web[{0}]\n  to   = terraform_data.web["k{0}"]\n}}\n'
    write(root, {"moved.tf": "".join(map(moved.format, range(size)))})
    return root.run("state", "split", "-dry-run", "-into=web", "terraform_data.web")


@shape("`drift` as text, on a file with one line in 50 changed", 10_000)
def drift_in_long_file(root, size):
    main = 'resource "local_file" "copy" {\n  filename = "copy.txt"\n  content  = file("source.txt")\n}\n'
    lines = [f"{number} is a line of the file ......................\n" for number in range(size)]
    write(root, {"main.tf": main, "source.txt": "".join(lines)})
    root.apply()
    lines[::50] = [line.replace("line", "row") for line in lines[::50]]
    (root.folder / "copy.txt").write_text("".join(lines))
    return root.run("drift", exits=2)


def cpu_seconds(measure, size):
    with tempfile.TemporaryDirectory() as folder:
        return measure(Root("trueup", Path(folder), environment()), size).own_cpu


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--shapes", type=names_from(SHAPES), default=list(SHAPES))
    options = arguments.parse_args()
    rows, worst = [], 0.0
    for label, size, measure in map(SHAPES.get, options.shapes):
        small, large = cpu_seconds(measure, size), cpu_seconds(measure, 10 * size)
        worst = max(worst, large / small)
        sizes, seconds = f"{size:,} and {10 * size:,}", f"{small:.1f} s and {large:.1f} s"
        rows.append([label, sizes, seconds, f"{large / small:.1f}×"])
        print(*rows[-1], sep="  ", flush=True)
    figures = table(["Shape", "Sizes", "trueup's CPU", "Growth"], rows)
    publish("shapes", f"{figures}\n\n{conditions([])}", options.write)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
