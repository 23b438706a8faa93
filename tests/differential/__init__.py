"""Finds where trueup differs from Terraform and OpenTofu, by playing generated histories on all three.

A history is a few rounds (`generate.py`). Each has its code (`configuration.py`), changes made by hand, calls
that the cloud will refuse, and the flags of one plan, which is then applied. The cloud is a folder behind one
scripted provider (`provider.py`), so every ID is the same whichever tool runs.

In each round every tool starts from the same state and cloud, so one difference doesn't cause the next
(`play.py`). What is compared is the plan, its text, the calls, their order (`order.py`), the summary and the
state. Terraform and OpenTofu differ from each other in places, and agreeing with either is enough. So the
second runs only when the first disagrees.

A difference that the manual lists with its reason is excused (`listed/`). Any other is shrunk into a
scenario (`shrink.py`), which `make record` can record.

    python -m tests.differential --seeds 0:500 --jobs 2
    python -m tests.differential --seeds 0:500 --keep /tmp/outcomes   # the second time, only trueup runs
    python -m tests.differential --seeds 17 --shrink tests/conformance/scenarios
"""
