"""What class names say about how an element is to be read."""

import re
from enum import Enum, auto

from nearfar.pages.html.visibility import class_hides


class Role(Enum):
    NONE = auto()
    HIDDEN = auto()
    FURNITURE = auto()
    """Permalinks, icon ligatures, copy buttons and gutters: never content."""
    FORMULA = auto()
    CODE = auto()
    """A code block that is not a `<pre>`."""
    INLINE_CODE = auto()
    SIGNATURE = auto()
    BLOCK = auto()
    """An inline element that is shown on a line of its own."""
    ROW = auto()
    """Its children are laid out apart from each other."""


_CLASSES = {
    Role.FURNITURE: """
        headerlink hash-link anchorjs-link mw-editsection viewcode-link viewcode-back copybtn copy-button copy-btn
        code-copy copy-code-button clipboard-button material-icons material-icons-outlined material-symbols-outlined
        material-symbols-rounded line-numbers-wrapper line-numbers-rows codemirror-gutters cm-gutters mlabels-right
        crayon-toolbar crayon-plain-wrap enlighter-toolbar hideme doc-anchor srclink mw-cite-backlink
    """,
    Role.FORMULA: """
        katex katex-display mathjax mathjax_display mathjax_preview mathjax_svg mathjax_svg_display mathjax_chtml
        mjxc-display mwe-math-element math arithmatex stemblock formulainl formuladsp latex tex math-container
        mwe-math-fallback-image-inline mwe-math-fallback-image-display ztext-math js-inline-math js-display-math
    """,
    Role.CODE: """
        codemirror-code cm-content view-lines fragment ace_text-layer crayon-pre w3-code react-code-lines
        code-block codeblock highlight sourcecode programlisting hljs prism-code
    """,
    Role.INLINE_CODE: "literal",
    Role.SIGNATURE: """
        sig sig-object member-signature type-signature func_signature code-header memproto doc-signature
        method-heading
    """,
    Role.BLOCK: "block d-block",
    Role.ROW: "flex d-flex inline-flex grid",
}
_ROLES = {name: role for role, names in _CLASSES.items() for name in names.split()}
_MAY_HIDE = re.compile(r"hid|none|invis|sr|screen|assistive")


def role_of(classes: str, hidden_names: set[str]) -> Role:
    """`hidden_names` are the selectors that the page's own style sheets hide."""
    lowered = classes.lower()
    role = Role.NONE
    if known := _ROLES.keys() & lowered.split():
        role = min((_ROLES[name] for name in known), key=lambda role: role.value)
    if role is Role.FURNITURE or role is Role.FORMULA:
        return role
    if _MAY_HIDE.search(lowered) and class_hides(lowered):
        return Role.HIDDEN
    if hidden_names and any(f".{name}" in hidden_names for name in classes.split()):
        return Role.HIDDEN
    return role
