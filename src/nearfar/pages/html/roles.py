"""What class names say about how an element is to be read."""

from typing import Literal

from nearfar.pages.html.visibility import class_hides

Role = Literal[
    "", "hidden", "furniture", "formula", "code", "literal", "callout", "signature", "signature title", "block", "row"
]

# In order of precedence.
_CLASSES: dict[Role, str] = {
    # Permalinks, icon ligatures, copy buttons and gutters, which are never content.
    "furniture": """
        headerlink hash-link anchorjs-link mw-editsection viewcode-link viewcode-back copybtn copy-button copy-btn
        code-copy copy-code-button clipboard-button copy-tooltip material-icons material-icons-outlined
        material-symbols-outlined material-symbols-rounded line-numbers-wrapper line-numbers-rows codemirror-gutters
        cm-gutters crayon-toolbar crayon-plain-wrap enlighter-toolbar doc-anchor mw-cite-backlink
        toolbar-item ttc react-line-numbers
    """,
    "formula": """
        katex katex-display mathjax mathjax_display mathjax_preview mathjax_svg mathjax_svg_display mathjax_chtml
        mjxc-display mwe-math-element math arithmatex stemblock formulainl formuladsp latex tex math-container
        mwe-math-fallback-image-inline mwe-math-fallback-image-display js-inline-math js-display-math
    """,
    # A code block, if it has no <pre> inside.
    "code": """
        codemirror-code cm-content view-lines fragment ace_text-layer crayon-pre w3-code react-code-lines code-block
        codeblock highlight sourcecode programlisting hljs prism-code code
    """,
    "literal": "literal",
    "signature": """
        member-signature type-signature func_signature memproto doc-signature method-heading
    """,
    # A signature only on a term or a heading: elsewhere these are a forum member's motto and a file name.
    "signature title": "sig sig-object code-header",
    "callout": """
        note tip hint notice warning caution important danger alert callout admonition admonitionblock notecard
        markdown-alert theme-admonition custom-block starlight-aside
    """,
    # An inline element that is shown on a line of its own.
    "block": "block d-block",
    # Its children are laid out apart from each other.
    "row": "flex d-flex inline-flex grid",
}
_ROLES = {name: role for role, names in _CLASSES.items() for name in names.split()}
_KNOWN = frozenset(_ROLES)
_PRECEDENCE = list(_CLASSES)


class Roles(dict[str | None, Role]):
    """The role of each `class` attribute, worked out on first use."""

    def __init__(self, hidden_names: set[str]) -> None:
        """`hidden_names` are the selectors that the page's own style sheets hide."""
        super().__init__({None: ""})
        self._hidden_classes = {name[1:] for name in hidden_names if name[0] == "."}

    def __missing__(self, classes: str) -> Role:
        lowered = classes.lower()
        role: Role = ""
        if known := _KNOWN.intersection(lowered.split()):
            role = min([_ROLES[name] for name in known], key=_PRECEDENCE.index)
        hidden = class_hides(lowered) or (self._hidden_classes and not self._hidden_classes.isdisjoint(classes.split()))
        self[classes] = role = "hidden" if hidden and role != "formula" else role
        return role
