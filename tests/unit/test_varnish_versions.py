import pytest
from _shellac.spec.varnish_versions import DEFAULT_VARNISH_IMAGE, image_warning, major_version

DIGEST = "@sha256:" + "7" * 64


@pytest.mark.parametrize(
    ("image", "major", "warning"),
    [
        (DEFAULT_VARNISH_IMAGE, 9, ""),
        ("varnish:9", 9, ""),
        ("varnish:9.1.0-alpine", 9, ""),
        ("registry.example:5000/mirror/vinyl-cache:9.0.1", 9, ""),
        ("varnish:8", 8, "is Varnish 8.0, which is past its end of life"),
        ("varnish:7", 7, "is Varnish 7.7, which is past its end of life"),
        ("varnish:7.1", 7, "is Varnish 7.1, which is past its end of life"),
        ("docker.io/library/varnish:7.7.3-alpine", 7, "is Varnish 7.7, which is past its end of life"),
        (f"registry.example:5000/varnish:7.6{DIGEST}", 7, "is Varnish 7.6, which is past its end of life"),
        ("varnish:7.0", 7, "is Varnish 7.0, which is not supported"),
        ("varnish:6.0.16", 6, "is Varnish 6.0, which is not supported"),
        ("varnish:stable", 6, "is Varnish 6.0, which is not supported"),
        (f"varnish:stable-alpine{DIGEST}", 6, "is Varnish 6.0, which is not supported"),
        ("varnish:10.0", 10, "newer than any"),
        ("varnish", None, ""),
        ("varnish:latest", None, ""),
        ("varnish:fresh-alpine", None, ""),
        (f"varnish{DIGEST}", None, ""),
        ("registry.example:6/varnish", None, ""),
        ("localhost/varnish:6e1f00d2c3b4", None, ""),
        ("localhost/varnish:20260101", None, ""),
        ("registry.example/shop/edge:1.4", None, ""),
        ("registry.example/varnish/edge:stable", None, ""),
        ("", None, ""),
    ],
)
def test_what_an_images_name_tells(image, major, warning):
    assert major_version(image) == major
    assert warning in image_warning(image)
    assert bool(image_warning(image)) == bool(warning)
