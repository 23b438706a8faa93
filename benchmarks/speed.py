"""Times trueup beside Terraform and OpenTofu, with the same plugins. Run it with `make bench`."""

from benchmarks.chart import chart
from benchmarks.page import PAGE, README, conditions, publish, table
from benchmarks.relay import relayed
from benchmarks.runs import TOOLS, Root, hundreds, names_from, parser, roots
from benchmarks.workloads import SIZED, WORKLOADS

_TIMED_APPLY = "flat"
_ROUND_TRIP = 0.2
_RAISED = "-parallelism=100"
_HEADLINES = {
    "Planning 1,000 objects in an API that is 200 ms away": ["distant, plan"],
    f"The same, if Terraform and OpenTofu are given `{_RAISED}`": ["distant, by hand"],
    "The same after one edit, with trueup's `-minimal-refresh`": ["distant, edit"],
    "Planning 44 AWS resources, on moto": ["estate, plan"],
    "Planning 1,000 instances that call no API": ["flat, plan", "paired, plan", "modules, plan"],
    "Creating 1,000 instances, with the journal on": ["flat, apply"],
}
_MOST_PLANS = 3
_ENOUGH_SECONDS = 10
"""A plan is not repeated once it has had this long."""


def measure(workload, size, tools):
    """Each row's label, and its cost with each tool."""
    with roots(workload, size, tools) as (first, *others):
        applied = first.apply()
        if workload == _TIMED_APPLY:
            yield f"{workload}, apply", {first.tool: applied} | {root.tool: root.apply() for root in others}
        for root in others:
            root.take_state(first)
        everyone = first, *others
        if workload == "distant":
            with relayed(first.env["VAULT_ADDR"], _ROUND_TRIP) as relay:
                yield from _distant_rows(everyone, VAULT_ADDR=relay.url)
        elif workload == "crowded":
            with relayed(first.env["VAULT_ADDR"], _ROUND_TRIP, at_once=10) as relay:
                yield "crowded, plan", _best(everyone, lambda root: root.plan(VAULT_ADDR=relay.url))
        else:
            yield f"{workload}, plan", _best(everyone, Root.plan)


def _distant_rows(everyone, **env):
    def by_hand(root):
        return root.plan(*([] if root.tool == "trueup" else [_RAISED]), **env)

    def edit(root):
        has_flag = "-minimal-refresh" in root.run("plan", "-help").output
        cost = root.run("plan", "-var=edited=7", *(["-minimal-refresh"] if has_flag else []), **env)
        assert "1 to change" in cost.output
        return cost

    yield "distant, plan", _best(everyone, lambda root: root.plan(**env))
    yield "distant, by hand", _best(everyone, by_hand)
    yield "distant, edit", _best(everyone, edit)


def _best(everyone, plan):
    """Each tool's quickest plan. They take turns, so that a slow spell of the machine falls on all."""
    plans = {root: [] for root in everyone}
    for _ in range(_MOST_PLANS):
        for root, costs in plans.items():
            if sum(cost.wall for cost in costs) < _ENOUGH_SECONDS:
                costs.append(plan(root))
    return {root.tool: min(costs) for root, costs in plans.items()}


def row(label, costs):
    cells = [label, *(f"{cost.wall:.2f} s" for cost in costs.values())]
    ours, peers = costs.get("trueup"), [cost.wall for tool, cost in costs.items() if tool != "trueup"]
    return [
        *cells,
        f"{min(peers) / ours.wall:.1f}×" if ours and peers else "",
        f"{ours.plugins_share:.0%}" if ours else "",
    ]


def headlines(results):
    """The README's table."""

    def ratio(label):
        ours, *peers = results[label].values()
        return min(cost.wall for cost in peers) / ours.wall

    rows = []
    for work, labels in _HEADLINES.items():
        span = dict.fromkeys(f"{each:.1f}×" for each in sorted(map(ratio, labels)))
        least, *more = span
        rows.append([work, f"{least}{f' to {more[-1]}' if more else ''} as fast"])
    return table(["Work", "trueup is"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--workloads", type=names_from(WORKLOADS), default=list(WORKLOADS))
    arguments.add_argument("--tools", type=names_from(TOOLS), default=list(TOOLS))
    arguments.add_argument(
        "--size", type=hundreds, default=1000, help=f"instances in distant, {', '.join(SIZED)}"
    )
    options = arguments.parse_args()
    results = {}
    for workload in options.workloads:
        for label, costs in measure(workload, options.size, options.tools):
            results[label] = costs
            for tool, cost in costs.items():
                print(f"{label:16} {tool:10} {cost}", flush=True)
    heading = ["Workload", *map(TOOLS.get, options.tools), "The faster of them ÷ trueup", "Plugins' share"]
    figures = table(heading, [row(*result) for result in results.items()])
    sizes = f"The sized workloads have {options.size:,} instances."
    picture = "![The wall times in the table, as bars](performance.svg)"
    publish("speed", f"{figures}\n\n{sizes} {conditions(options.tools)}\n\n{picture}", options.write)
    if (options.workloads, options.tools, options.size) == (list(WORKLOADS), list(TOOLS), 1000):
        publish("headlines", headlines(results), options.write, README)
    if options.write:
        walls = {label: {tool: cost.wall for tool, cost in costs.items()} for label, costs in results.items()}
        PAGE.with_suffix(".svg").write_text(chart(walls))


if __name__ == "__main__":
    main()
