"""The characters that symbol fonts draw. In the Symbol font, `m` is μ and `W` is Ω."""

import re

# From code 0x20, and from code 0xA0.
_SYMBOL_LOW = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
_SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭"


def _table(pairs: str) -> dict[int, str]:
    return {0x20: " "} | {int(pair[:2], 16): pair[2:] for pair in pairs.split()}


_FONTS = {
    "symbol": dict(enumerate(_SYMBOL_LOW, 0x20)) | dict(enumerate(_SYMBOL_HIGH, 0xA0)),
    "wingdings": _table(
        "22✂ 28☎ 2a✉ 43👍 44👎 46☞ 4a☺ 4b😐 4c☹ 6c● 6d○ 6e■ 6f☐ 70☐ 71☐ 72☐ 73⬧ 74⧫ 75◆ 76❖ 77⬥ 78☒ 80⓪ 81① 82② 83③ "
        "84④ 85⑤ 86⑥ 87⑦ 88⑧ 89⑨ 8a⑩ 8c❶ 8d❷ 8e❸ 8f❹ 90❺ 91❻ 92❼ 93❽ 94❾ 95❿ 9e· 9f• a0▪ a1○ a2○ a4◉ a5◎ a7▪ a8☐ ab★ "
        "d7⮘ d8➢ df← e0→ e1↑ e2↓ e3↖ e4↗ e5↙ e6↘ e7← e8→ e9↑ ea↓ ef⇦ f0⇨ f1⇧ f2⇩ f3⬄ f4⇳ fb✗ fc✓ fd☒ fe☑"
    ),
    "wingdings 2": _table("2a☐ 30☐ 35☐ 4f✗ 50✓ 51☒ 52☑ 53☒ 54☒ 97• 98● 99○ 9a○ 9b○ a2■ a3☐ a4☐"),
    "wingdings 3": _table("21← 22→ 23↑ 24↓ 70▲ 71▼ 72△ 73▽ 74◀ 75▶"),
    "webdings": _table("31☐ 33◀ 34▶ 35▲ 36▼ 61✓ 63☐ 67■ 6e● 72✗"),
    "marlett": _table("61✓ 62✓ 72✗"),
}
_CODED = re.compile("[\x20-\xff\u0152-\u0192\u02c6\u02dc\u2013-\u203a\u20ac\u2122\uf020-\uf0ff]")
_PRIVATE = re.compile("[\uf020-\uf0ff]")


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def as_drawn(text: str, font: str) -> str:
    """Return the characters that `font` draws for a text. One that is not known is named, as `[Wingdings 0x3F]`."""
    table = _FONTS.get(font.lower())

    def drawn(found: re.Match[str]) -> str:
        code = ord(found[0])
        code = code & 0xFF if code < 0x100 or code > 0xF000 else (found[0].encode("cp1252", "ignore") or b"\0")[0]
        return (table or {}).get(code) or (f"[{font or 'symbol'} 0x{code:02X}]" if code else found[0])

    return text if table is None and text.isascii() else (_PRIVATE if table is None else _CODED).sub(drawn, text)
