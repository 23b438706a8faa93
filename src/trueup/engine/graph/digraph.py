"""Graph algorithms that don't recurse, since a chain of dependencies can be any length."""

from collections import deque
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def components(nodes: Iterable[T], edges: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """The strongly connected components, each after all that it has an edge to."""
    found: list[list[T]] = []
    position: dict[T, int] = {}
    done: set[T] = set()
    stack: list[T] = []
    boundaries: list[int] = []
    for start in nodes:
        if start in position:
            continue
        path = [(start, iter(edges(start)))]
        while path:
            node, remaining = path[-1]
            if node not in position:
                position[node] = len(stack)
                boundaries.append(len(stack))
                stack.append(node)
            for other in remaining:
                if other not in position:
                    path.append((other, iter(edges(other))))
                    break
                while other not in done and position[other] < boundaries[-1]:
                    boundaries.pop()
            else:
                path.pop()
                if boundaries[-1] == position[node]:
                    found.append(stack[boundaries.pop() :])
                    del stack[position[node] :]
                    done.update(found[-1])
    return found


def reachable(starts: Iterable[T], edges: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that they lead to."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for other in edges(pending.pop()):
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen


def shortest_path(
    starts: Iterable[T], edges: Callable[[T], Iterable[T]], is_end: Callable[[T], bool]
) -> list[T]:
    """The nodes from one of the starts to the nearest end, or none if no end can be reached."""
    came_from: dict[T, T | None] = dict.fromkeys(starts)
    pending = deque(came_from)
    while pending:
        node = pending.popleft()
        if is_end(node):
            path = [node]
            while (previous := came_from[path[-1]]) is not None:
                path.append(previous)
            return path[::-1]
        for other in edges(node):
            if other not in came_from:
                came_from[other] = node
                pending.append(other)
    return []


def nearest(order: Sequence[T], edges: Callable[[T], Iterable[T]], kept: Container[T]) -> dict[T, list[T]]:
    """For each kept node, the kept ones that it leads to, less those that another of them leads to.

    Each node in `order` comes after all that it has an edge to.
    """
    numbered = [node for node in order if node in kept]
    bit = {node: 1 << number for number, node in enumerate(numbered)}
    reached: dict[T, int] = {}
    implied: dict[T, int] = {}
    for node in order:
        reached[node] = implied[node] = 0
        for other in edges(node):
            reached[node] |= reached[other] | bit.get(other, 0)
            implied[node] |= reached[other] if other in bit else implied[other]
    return {node: members(reached[node] & ~implied[node], numbered) for node in numbered}


def members(bits: int, numbered: Sequence[T]) -> list[T]:
    """The nodes whose positions are the bits that are set."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(numbered[lowest.bit_length() - 1])
        bits ^= lowest
    return found
