"""What `read` does differently for the keys of a JSON, YAML or TOML file, which may all lie on one line."""

from collections.abc import Callable, Iterable, Sequence

from nearfar.languages.definition import Definition, DefinitionKind


def outermost(keys: Sequence[Definition], most: int, fit: Callable[[list[Definition]], bool]) -> list[Definition]:
    """The first level, and level by level what else there is room for. Small values are opened before large ones."""
    inside: dict[int, list[int]] = {}
    around = [-1]
    for place, key in enumerate(keys):
        del around[key.depth + 1 :]
        if key.kind is not DefinitionKind.FIELD:
            inside.setdefault(around[-1], []).append(place)
        around.append(place)
    level = inside.get(-1, [])
    listed = list(level)
    has_room = fit([keys[place] for place in level])
    while level and has_room:
        groups, level = sorted((inside[place] for place in level if place in inside), key=len), []
        for group in groups:
            if len(listed) + len(group) <= most and fit([keys[place] for place in group]):
                listed += group
                level += group
    return [keys[place] for place in sorted(listed)]


def within(keys: Iterable[Definition], chosen: Sequence[Definition]) -> list[Definition]:
    """The keys that lie in the chosen ones, as an outline of their own. Several chosen ones are part of it."""
    found, remaining, skipped = [], list(reversed(chosen)), int(len(chosen) == 1)
    outer = None
    for key in keys:
        if remaining and key == remaining[-1]:
            outer = remaining.pop()
        elif outer and key.depth <= outer.depth:
            outer = None
        if outer and (depth := key.depth - outer.depth - skipped) >= 0:
            found.append(key._replace(depth=depth))
    return found or list(chosen)


def one_a_line(chosen: Sequence[Definition]) -> tuple[list[Definition], list[Definition]]:
    """Those that can be shown together, and those that start on a line which an earlier one has taken."""
    shown: list[Definition] = []
    crowded: list[Definition] = []
    for key in chosen:
        (crowded if shown and key.start_line <= shown[-1].end_line else shown).append(key)
    return shown, crowded
