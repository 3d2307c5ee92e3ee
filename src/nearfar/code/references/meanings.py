"""What a name or an expression can stand for, beside a definition in the project."""

from enum import Flag, auto
from typing import NamedTuple

from tree_sitter import Node

from nearfar.code.references.project import SourceFile


class Unknown(Flag):
    """A name or value that could not be resolved. The flags say what it might still be."""

    MEMBER = auto()
    TOP_LEVEL = auto()
    FIELD = auto()
    """A member that is no method, unless an interface declares it."""
    ANYTHING = MEMBER | TOP_LEVEL


class Expression(NamedTuple):
    file: SourceFile
    node: Node


class Foreign(NamedTuple):
    """Something from outside the project, or an object of such a type."""

    name: str
    is_instance: bool = False
    arguments: tuple[Expression, ...] = ()
    """The type's arguments, such as the `Item` of `list[Item]`."""


class ProjectType(NamedTuple):
    """A class or the like that the project declares, or an object of it."""

    file: SourceFile
    node: Node
    is_instance: bool = False
    skips_own: bool = False
    """Whether this is `super`, so only inherited members count."""
