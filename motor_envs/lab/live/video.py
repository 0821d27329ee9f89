"""Write frames to a GIF or an MP4 file as they come."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from motor_envs.extras import needs
from motor_envs.interfaces.view.canvas import Image
from motor_envs.lab import output

with needs("render"):
    import imageio_ffmpeg

FPS = 25  # a GIF counts in hundredths of a second
# The first seconds give the palette, as the key shows the colours, and no more are buffered.
_PALETTE = "split[a][b];[a]trim=end=4,palettegen=96[p];[b][p]paletteuse=dither=none"
_ENCODINGS: dict[str, dict[str, Any]] = {
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "output_params": ["-vf", _PALETTE],
    },
    ".mp4": {"quality": 8},
}


def check(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _ENCODINGS:
        raise ValueError(f"--out must end in .gif or .mp4, not {path.name}")
    output.claim(path.parent, [path.name], overwrite)


def write(frames: Iterable[Image], path: Path, overwrite: bool) -> None:
    frames = iter(frames)
    first, suffix = next(frames), path.suffix.lower()
    with output.drafting(path.parent, overwrite) as draft:
        # A plain name, as ffmpeg reads meaning into colons and per cent signs.
        plain = draft.resolve() / f"video{suffix}"
        encoder = imageio_ffmpeg.write_frames(
            plain, first.shape[1::-1], fps=FPS, ffmpeg_log_level="error", **_ENCODINGS[suffix]
        )
        with closing(encoder):
            encoder.send(None)
            encoder.send(first)
            for frame in frames:
                encoder.send(frame)
        plain.rename(draft / path.name)
