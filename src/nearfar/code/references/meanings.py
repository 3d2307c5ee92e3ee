"""What a name or an expression can stand for, beside a definition in the project."""

from enum import Flag, auto
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

if TYPE_CHECKING:
    from nearfar.code.references.project import SourceFile


class Unknown(Flag):
    """It could not be resolved. The flags say what it might still be."""

    MEMBER = auto()
    TOP_LEVEL = auto()
    FIELD = auto()
    """A member that is no method, unless an interface declares it."""
    ANYTHING = MEMBER | TOP_LEVEL


class Expression(NamedTuple):
    file: "SourceFile"
    node: Node


class Namespace(NamedTuple):
    """A module or a package."""

    parts: tuple[str, ...]
    is_guess: bool = False
    """Nothing of that name was found, so it may be a namespace that no file declares, or anything else."""
    within: tuple[str, ...] = ()
    """The namespace in which a guess was made. `parts` may be relative to that, or to one around it."""


class Foreign(NamedTuple):
    """Something from outside the project, or an object of such a type."""

    name: str
    is_instance: bool = False
    arguments: tuple[Expression, ...] = ()
    """The type's arguments, such as the `Item` of `list[Item]`."""


class ProjectType(NamedTuple):
    """A class or the like that the project declares, or an object of it."""

    file: "SourceFile"
    node: Node
    is_instance: bool = False
    skips_own: bool = False
    """It is `super`, so only inherited members count."""
