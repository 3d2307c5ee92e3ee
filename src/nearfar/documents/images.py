"""Images that a model can be sent. One that a provider rejects would fail every later turn of the conversation.

The functions decode bytes that nobody has vouched for, so run them in a worker. Only they load Pillow.
"""

import io
from base64 import b64encode
from typing import TYPE_CHECKING, NamedTuple

from nearfar.errors import ToolError
from nearfar.text.signatures import signed_type

if TYPE_CHECKING:
    import PIL.Image

MAX_SIDE_PIXELS = 2000
"""The longest side that Anthropic's API takes in a conversation with many images. Other providers take more."""
MAX_DECODED_PIXELS = 80_000_000

_JPEG_QUALITY = 85
_SHRINK = 0.8
_MIN_SIDE_PIXELS = 32


class Image(NamedTuple):
    """A picture in a tool's result."""

    media_type: str
    data: bytes
    width: int
    height: int

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()

    def __repr__(self) -> str:
        return f"<Image {self.media_type}, {self.width}x{self.height} pixels, {len(self.data):,} bytes>"


def fit_image(body: bytes, max_bytes: int) -> tuple[Image, list[str]]:
    """Return the image, or a smaller copy if it is over the limits, and sentences that say what was changed."""
    import PIL.Image
    import PIL.ImageOps

    PIL.Image.MAX_IMAGE_PIXELS = None
    try:
        picture = PIL.Image.open(io.BytesIO(body), formats=("PNG", "JPEG", "GIF", "WEBP"))
        size, is_animated = picture.size, picture.format != "MPO" and getattr(picture, "is_animated", False)
        picture.draft(None, (MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))  # A JPEG can be decoded at an eighth of its size.
        if picture.width * picture.height > MAX_DECODED_PIXELS:
            raise ToolError(f"the limit is {MAX_DECODED_PIXELS:,} pixels")
        picture.load()
        if len(body) <= max_bytes and max(size) <= MAX_SIDE_PIXELS and not is_animated:
            return Image(signed_type(body), body, *size), []
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        image = _encoded(picture, max_bytes)
    except (OSError, SyntaxError, ValueError, EOFError):
        raise ToolError("it is damaged or incomplete") from None
    changes = ["It is animated, and only its first frame is shown."] if is_animated else []
    if max(image.width, image.height) < max(size):
        changes.append(f"It is shown scaled down, to {image.width}x{image.height} pixels.")
    return image, changes


def render_page(pdf_body: bytes, max_bytes: int, number: int) -> tuple[Image, list[str]]:
    from nearfar.documents.pdf import reading

    image = _encoded(reading.render_page(pdf_body, number, MAX_SIDE_PIXELS), max_bytes)
    return image, [f"Page {number} is shown as an image of {image.width}x{image.height} pixels."]


def _encoded(picture: "PIL.Image.Image", max_bytes: int) -> Image:
    """Encode a picture as PNG if that fits, since it keeps small print sharp, or else as a JPEG shrunk to fit."""
    import PIL.Image

    if picture.mode.startswith("I"):  # Sixteen bits of grey, which `convert` would clip to white.
        picture = picture.point(lambda grey: grey / 256)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    picture.info.clear()
    picture.save(file := io.BytesIO(), "PNG")
    if file.tell() <= max_bytes:
        return Image("image/png", file.getvalue(), *picture.size)
    if picture.mode == "RGBA":
        picture = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    side = max(picture.size)
    while side >= _MIN_SIDE_PIXELS:
        (smaller := picture.copy()).thumbnail((side, side))
        smaller.save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
        if file.tell() <= max_bytes:
            return Image("image/jpeg", file.getvalue(), *smaller.size)
        side = int(side * _SHRINK)
    raise ToolError(f"it does not fit in {max_bytes:,} bytes")
