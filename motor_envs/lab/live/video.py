"""Write frames to a GIF or an MP4 file as they come."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile

from motor_envs.extras import needs
from motor_envs.interfaces.view.canvas import Image
from motor_envs.lab import output

with needs("render"):
    import imageio_ffmpeg

FPS = 25  # a GIF counts in hundredths of a second
# The first seconds give the palette, as the key shows the colours, and no more are buffered.
_PALETTE = "split[a][b];[a]trim=end=4,palettegen=96[p];[b][p]paletteuse=dither=none"
_ENCODINGS = {
    ".gif": ["-vf", _PALETTE],
    ".mp4": ["-vcodec", "libx264", "-crf", "16", "-pix_fmt", "yuv420p"],
}


def check(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _ENCODINGS:
        raise ValueError(f"--out must end in .gif or .mp4, not {path.name}")
    output.claim(path.parent, [path.name], overwrite)


def write(frames: Iterable[Image], path: Path, overwrite: bool) -> None:
    frames = iter(frames)
    first, suffix = next(frames), path.suffix.lower()
    size = f"{first.shape[1]}x{first.shape[0]}"
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", str(FPS), "-i", "-"]
    # A plain name, as ffmpeg reads meaning into colons and per cent signs.
    plain = f"video{suffix}"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, *_ENCODINGS[suffix], plain]
    with output.drafting(path.parent, overwrite) as draft, TemporaryFile() as complaints:
        encoder = Popen(command, stdin=PIPE, stderr=complaints, cwd=draft)
        with suppress(BrokenPipeError), encoder:
            assert encoder.stdin is not None
            encoder.stdin.writelines(frame.tobytes() for frame in chain([first], frames))
        # On a full disk, ffmpeg may complain and still exit with 0.
        complaints.seek(0)
        if (said := complaints.readline().decode().strip()) or encoder.wait():
            raise OSError(f"could not write {path}: {said}")
        (draft / plain).rename(draft / path.name)
