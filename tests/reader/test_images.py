"""Image files and scanned pages as images, within the limits of clients."""

import io

import PIL.Image
import pytest
from samples import picture

from nearfar import Settings, Toolkit

LIMIT = Settings().max_image_bytes


@pytest.fixture(params=["read", "web_fetch"])
def show(request, tmp_path, toolkit, publish):
    """Gets a body through either tool."""

    def get(body, fragment="", name="file.bin"):
        if request.param == "web_fetch":
            return publish(body, "application/octet-stream", name)(fragment)
        (tmp_path / name).write_bytes(body)
        return toolkit.call("read", {"path": name + fragment})

    return get


def decoded(image):
    opened = PIL.Image.open(io.BytesIO(image.data))
    assert (opened.get_format_mimetype(), *opened.size) == (image.media_type, image.width, image.height)
    return opened


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
async def test_a_small_image_comes_as_it_is(show, kind):
    result = await show(body := picture(kind))
    ok, text, data, found, images = result
    assert images == ((f"image/{kind}", body, 64, 48),) and ok and found
    assert f"image/{kind}, 64x48 pixels, {len(body):,} bytes" in text
    assert data["image"] == {"media_type": f"image/{kind}", "width": 64, "height": 48, "size_bytes": len(body)}


@pytest.mark.parametrize(
    "options",
    [
        {"size": (1500, 1000), "noisy": True},
        {"size": (9000, 3), "mode": "LA"},
        {"size": (3000, 100), "mode": "I;16"},
        {"size": (4100, 4100), "mode": "CMYK", "kind": "JPEG"},
    ],
    ids=str,
)
async def test_a_large_image_is_scaled_down(show, options):
    result = await show(picture(**options))
    (image,) = result.images
    assert len(image.data) <= LIMIT and max(decoded(image).size) <= 2000
    assert "{}x{} pixels".format(*options["size"]) in result.text
    assert f"scaled down, to {image.width}x{image.height}" in result.text


async def test_an_animation_gives_its_first_frame(show):
    result = await show(picture("GIF", save_all=True, append_images=[PIL.Image.new("RGB", (64, 48), "red")]))
    assert decoded(*result.images).getpixel((0, 0))[:3] == (0, 0, 0) and "first frame" in result.text


@pytest.mark.parametrize(
    ("make", "cause"),
    [(lambda: picture(noisy=True)[:900], "damaged"), (lambda: picture(size=(10_000, 9000), mode="1"), "80,000,000")],
)
async def test_an_image_that_cannot_be_sent_is_described(show, make, cause):
    result = await show(make())
    assert result.ok and not result.images and "image/png" in result.text and cause in result.text


@pytest.mark.parametrize("first_page", [["Typed."], None], ids=["partly scanned", "wholly scanned"])
async def test_a_scanned_page_is_an_image_when_asked_for_by_number(show, make_pdf, first_page):
    body = make_pdf([first_page, None])
    page = await show(body, "#page=2", "scan.pdf")
    assert page.found and decoded(*page.images).convert("L").getextrema() == (ord("x"), 255)
    assert "Page 2 is shown as an image" in page.text and "not found" not in page.text and "no part" not in page.text
    whole = await show(body, "", "scan.pdf")
    assert not whole.images and "#page=N" in whole.text
    assert bool((await show(body, "#page=1", "scan.pdf")).images) is (first_page is None)


async def test_the_images_of_one_reply_share_the_limit(toolkit, write):
    write({f"{at}.png": picture(size=(400, 400), noisy=True) for at in range(3)})
    result = await toolkit.call("read", {"path": ["0.png", "1.png", "2.png"]})
    assert len(result.images) == 3 and sum(len(image.data) for image in result.images) <= LIMIT


async def test_images_can_be_turned_off(write):
    async with Toolkit(write({"a.png": picture()}), settings=Settings(max_image_bytes=0)) as toolkit:
        result = await toolkit.call("read", {"path": "a.png"})
    assert not result.images and "64x48 pixels" in result.text


@pytest.mark.parametrize(("kind", "media"), [("BMP", "image/bmp"), ("TIFF", "image/tiff")])
async def test_another_image_is_called_what_it_is(show, kind, media):
    result = await show(picture(kind))
    assert not result.images and media in result.text
