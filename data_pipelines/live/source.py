"""What a user's name for a live video stands for, and how FFmpeg opens it."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from data_pipelines.errors import InputError

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES = ("http", "https", "rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "tcp", "udp")
_NETWORK_PROTOCOLS = ",".join([*_SCHEMES, "tls", "srtp", "crypto", "httpproxy"])
"""A playlist may lead on to any of these, and so to no local file."""
_NEVER_WAITING = ("rtp", "rtsp", "rtsps", "srt", "udp")
_LINUX_CAMERA = re.compile(r"/dev/(video\d+|v4l/.+)")
_QUICK_START = {"analyzeduration": "1000000", "fpsprobesize": "0"}
"""FFmpeg would look at up to 5 s of a stream before it gives the first frame."""


@dataclass(frozen=True)
class LiveSource:
    kind: Literal["camera", "stream", "pipe"]
    name: str
    """Only this is ever shown, since an address may hold a password or a token."""
    address: str = field(repr=False)
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    can_wait: bool = True
    """The sender holds on to what isn't read yet. A camera or UDP would lose it."""


def live_source(text: str | int | Path) -> LiveSource | None:
    """A file or a folder gives None, even if its name is a number."""
    text = str(text)
    if text in ("-", "/dev/stdin"):
        return _standard_input()
    if url := _URL.fullmatch(text):
        return _stream(url["scheme"].lower(), text)
    if _LINUX_CAMERA.fullmatch(text):
        return _camera(text, text, "v4l2")
    if re.fullmatch(r"[0-9]{1,2}", text) and not os.path.lexists(text):
        return _numbered_camera(int(text))
    if Path(text).is_fifo():
        return LiveSource("pipe", text, f"file:{text}", options=_QUICK_START | {"protocol_whitelist": "file"})
    return None


def without_secrets(text: str) -> str:
    """Each URL keeps only its scheme, host and port. Passwords and keys also turn up in paths."""

    def shown(match: re.Match[str]) -> str:
        # After an unescaped / or ? in a password, there is no telling where the host begins.
        host = "" if "@" in match["rest"] else match["authority"].rpartition("@")[2]
        return f"{match['scheme']}://{host}{'/…' if host and match['rest'].strip('/') else ''}{'' if host else '…'}"

    return _URL.sub(shown, text)


def _standard_input() -> LiveSource:
    if os.isatty(0):
        raise InputError("Standard input is a terminal. Pipe a video in, as in: ffmpeg -i SOURCE -f mpegts - | ...")
    # Unlike pipe:, this protocol can seek in a file that the shell has redirected.
    return LiveSource("pipe", "standard input", "fd:", options=_QUICK_START | {"protocol_whitelist": "fd"})


def _stream(scheme: str, url: str) -> LiveSource:
    import ssl

    if scheme not in _SCHEMES:
        raise InputError(
            f"{without_secrets(url)} is neither a local path nor a stream, which begins with one of "
            f"{', '.join(_SCHEMES)}. Copy what is there to a disk."
        )
    options = _QUICK_START | {"protocol_whitelist": _NETWORK_PROTOCOLS}
    if scheme in ("rtsp", "rtsps"):
        options |= {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    if scheme == "udp":
        options["overrun_nonfatal"] = "1"
    if scheme in ("https", "rtmps", "rtsps"):
        authorities = ssl.get_default_verify_paths().cafile  # PyAV's FFmpeg was built on another system
        options |= {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})
    address = scheme + url[len(scheme) :]
    return LiveSource("stream", without_secrets(url), address, options=options, can_wait=scheme not in _NEVER_WAITING)


def _numbered_camera(number: int) -> LiveSource:
    name = f"camera {number}"
    if sys.platform == "darwin":
        # AVFoundation refuses FFmpeg's default of 29.97 frames a second.
        return _camera(name, f"{number}:none", "avfoundation", framerate="30")
    if sys.platform == "win32":
        return _camera(name, f"video={_directshow_name(number)}", "dshow")
    return _camera(f"{name} (/dev/video{number})", f"/dev/video{number}", "v4l2")


def _directshow_name(number: int) -> str:
    import av.device

    cameras = [device for device in av.device.enumerate_input_devices("dshow") if "video" in device.media_types]
    if number >= len(cameras):
        raise InputError(f"There is no camera {number}. They count from 0, and this machine has {len(cameras)}.")
    return cameras[number].name


def _camera(name: str, address: str, driver: str, **options: str) -> LiveSource:
    return LiveSource("camera", name, address, driver, options, can_wait=False)
