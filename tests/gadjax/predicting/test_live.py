"""Live video from a real FFmpeg and a web server, both on loopback. Tests wait for events, and never time anything."""

import contextlib
import datetime
import functools
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

import gadjax
from data_pipelines.live.frames import LiveFrames
from data_pipelines.live.source import live_source
from gadjax import predict
from tests.builders import ROOT, failure, write_video
from tests.gadjax.predicting.street import Colours, plugin_for, street, use_colours

pytestmark = [
    pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed"),
    pytest.mark.filterwarnings("error:The demuxer did not use"),
]
LONGEST_WAIT = 120
ENDLESS = ["-re", "-stream_loop", "-1"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "street.mp4", street(8))


@pytest.fixture
def start():
    started = []

    def start(*words, **options):
        started.append(subprocess.Popen([*map(str, words)], cwd=ROOT, **{"stdin": subprocess.DEVNULL} | options))
        # A test that would wait for ever then fails.
        (watchdog := threading.Timer(LONGEST_WAIT, started[-1].kill)).daemon = True
        watchdog.start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def send(start, clip):
    def send(*output, reading=ENDLESS, **options):
        coding = ["-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5", "-pix_fmt", "yuv420p"]
        return start("ffmpeg", "-v", "quiet", *reading, "-i", clip, *coding, *output, **options)

    return send


@pytest.fixture
def command(start, tmp_path):
    def command(*words, **options):
        own = [sys.executable, "-m", "gadjax.predict", *plugin_for(tmp_path), "--model", "distance"]
        return start(*own, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    return command


@pytest.fixture
def site(tmp_path):
    """It serves a folder, and lists the paths that were asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *words):
            server.asked.append(self.path)

    (folder := tmp_path / "site").mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.asked, server.folder, server.url = [], folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


@pytest.fixture(autouse=True)
def patient_with_a_starting_sender(monkeypatch):
    monkeypatch.setattr("data_pipelines.live.receiving._STARTING_SERVER_SECONDS", 30)


def watch(video, model="distance", seconds_an_image=0, **options):
    deadline = time.monotonic() + LONGEST_WAIT
    options = {"stop": lambda: time.monotonic() > deadline} | options
    detector = gadjax.Detector(Colours(seconds_an_image))
    return contextlib.closing(gadjax.watch(video, model, detector=detector, **options))


def until(events, **wanted):
    return next(event for event in events if wanted.items() <= event.items())


def test_a_piped_file_gives_its_episodes_as_lines_and_nothing_else(send, command, tmp_path):
    (tmp_path / "out").mkdir()
    stamps = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=later) for later in range(LONGEST_WAIT))
    earlier = [tmp_path / "out" / f"episodes-{stamp:%Y%m%dT%H%M%SZ}.jsonl" for stamp in stamps]
    for file in earlier:
        file.write_text("earlier")
    sender = send("-f", "mpegts", "-", reading=[], stdout=subprocess.PIPE)
    process = command("--video", "-", "--out", tmp_path / "out", "--model", "bundled", stdin=sender.stdout)
    printed, messages = process.communicate()
    assert process.returncode == 0 and "Used 80 frames of standard input, and dropped 0" in messages, messages

    first, last = map(json.loads, printed.splitlines())
    assert (first["event"], first["members"], first["activity"], first["end_seconds"]) == (
        "start",
        [1, 2],
        "walking",
        None,
    )
    assert (last["event"], last["episode"], last["end_seconds"], last["reason"]) == ("end", 1, 7.9, "end of input")
    assert datetime.datetime.fromisoformat(first["time"]).tzinfo
    assert sorted(file.read_text() for file in (tmp_path / "out").iterdir()) == ["earlier"] * len(earlier) + [printed]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_open_episodes_even_while_the_pipe_is_silent(send, command, number, status):
    sender = send("-f", "mpegts", "-", stdout=subprocess.PIPE)
    process = command("--video", "-", stdin=sender.stdout)
    assert json.loads(process.stdout.readline())["event"] == "start"
    sender.send_signal(signal.SIGSTOP)
    process.send_signal(number)
    assert json.loads(process.stdout.readlines()[-1])["reason"] == "stopped" and process.wait() == status


def test_it_ends_quietly_when_nobody_reads_any_more(send, command):
    process = command("--video", "-", stdin=send("-f", "mpegts", "-", stdout=subprocess.PIPE).stdout)
    process.stdout.close()
    assert process.wait() == 0 and "Error" not in process.stderr.read()


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
def test_it_goes_on_with_a_sender_that_restarts_at_another_size(send, scheme):
    url = f"{scheme}://127.0.0.1:{free_port(socket.SOCK_DGRAM if scheme == 'udp' else socket.SOCK_STREAM)}"
    output = ["-f", "mpegts", url + "?listen=1" * (scheme == "tcp")]
    sender = send(*output)
    with watch(url, timeout=3) as events:
        until(events, event="start")
        sender.kill()
        lost = until(events, reason="outage")
        send("-s", "480x270", *output)
        found = until(events, event="start")
    assert found["start_seconds"] > lost["end_seconds"] + 2.5 and found["episode"] > lost["episode"]
    assert len(found["members"]) == 2 and not set(found["members"]) & set(lost["members"])


def test_a_stalled_sender_is_left_and_an_outage_may_end_the_run(send):
    url = f"tcp://127.0.0.1:{free_port()}"
    sender = send("-f", "mpegts", f"{url}?listen=1")
    with watch(url, timeout=3, reconnect_seconds=5) as events:
        until(events, event="start")
        sender.send_signal(signal.SIGSTOP)
        assert [*events][-1]["reason"] == "outage"
    assert "receiving" not in [thread.name for thread in threading.enumerate()]


def test_a_slow_user_gets_the_newest_frame_of_a_live_source(send):
    url = f"tcp://127.0.0.1:{free_port()}"
    send("-f", "mpegts", f"{url}?listen=1")
    with LiveFrames(live_source(url)) as frames:
        next(read := frames.read())
        while frames._receiver.count < 60:
            assert frames._thread.is_alive()
            time.sleep(0.05)
        assert next(read).seconds > 3 and frames.dropped > 30 and "median frame" in frames.summary


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.m3u8"])
def test_a_recording_on_a_web_server_is_read_whole_and_once(send, site, name):
    send("-movflags", "faststart", site.folder / name, reading=[]).wait()
    with watch(f"{site.url}/{name}", seconds_an_image=0.02) as events:
        assert [(event["end_seconds"], event["reason"]) for event in events] == [(None, None), (7.9, "end of input")]


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_reordered_frames_keep_their_own_times_with_or_without_stamps(start, clip, site, name):
    start("ffmpeg", "-v", "quiet", "-i", clip, "-c", "copy", site.folder / name).wait()
    with LiveFrames(live_source(f"{site.url}/{name}")) as frames:
        assert [frame.seconds for frame in frames.read()] == pytest.approx([number / 10 for number in range(80)])


@pytest.mark.parametrize("option", [["--ignore", "2"], ["--min-seconds", "9"], ["--threshold", "0.999"]])
def test_the_options_of_a_prediction_hold(send, site, capsys, monkeypatch, option):
    use_colours(monkeypatch.setattr)
    send(site.folder / "a.ts", reading=[]).wait()
    predict.main(["--video", f"{site.url}/a.ts", "--model", "distance", *option])
    printed = capsys.readouterr()
    assert printed.out == "" and "Used 80 frames" in printed.err


def test_a_failing_detector_ends_the_open_episodes_first(send, tmp_path):
    def detect(image):
        return 1 / 0 if events else Colours()([image])[0]

    os.mkfifo(pipe := tmp_path / "pipe")
    send("-y", "-f", "matroska", pipe, reading=[])
    events = []
    with pytest.raises(ZeroDivisionError):
        for event in gadjax.watch(pipe, "distance", detector=gadjax.Detector(detect)):
            events.append(event["reason"])
    assert events == [None, "stopped"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--video URL", "Can't read a video from http://127.0.0.1"),
        ("--video URL URL", "only one camera"),
        ("--video URL --whole-recording", "not for a live video"),
        ("--video URL --timeout 0", "above 0"),
        ("--tracks URL", "--tracks"),
        ("URL", "unrecognized"),
    ],
)
def test_a_failure_is_explained_without_the_urls_secrets(site, tmp_path, capsys, monkeypatch, words, cause):
    use_colours(monkeypatch.setattr)
    url = site.url.replace("//", "//me:secret@") + "/missing?token=secret"
    words = [*words.replace("URL", url).split(), "--model", "distance", "--out", str(tmp_path / "out")]
    status, message = failure(capsys, predict.main, words)
    assert status == 2 and cause in message and "secret" not in message and not [*tmp_path.glob("out/*")]


def test_a_first_connection_that_is_refused_is_an_error(monkeypatch):
    monkeypatch.setattr("data_pipelines.live.receiving._STARTING_SERVER_SECONDS", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"rtsp://127.0.0.1:{deaf.getsockname()[1]}"
        with watch(url) as events, pytest.raises(gadjax.InputError, match="Connection refused"):
            next(events)


def playlist(address):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\n{address}\n#EXT-X-ENDLIST\n"


def test_a_stream_opens_no_local_file(send, site, tmp_path):
    send(tmp_path / "private.ts", reading=[]).wait()
    (site.folder / "a.m3u8").write_text(playlist(f"file:{tmp_path}/private.ts"))
    with watch(f"{site.url}/a.m3u8") as events, pytest.raises(gadjax.InputError, match="Can't read a video"):
        next(events)


def test_a_local_playlist_contacts_no_server(send, site, tmp_path):
    send(site.folder / "a.ts", reading=[]).wait()
    (local := tmp_path / "a.m3u8").write_text(playlist(f"{site.url}/a.ts"))
    with pytest.raises(gadjax.InputError):
        gadjax.read_scene(video=local, detector=gadjax.Detector(Colours()))
    os.mkfifo(pipe := tmp_path / "piped.m3u8")
    threading.Thread(target=pipe.write_text, args=[local.read_text()], daemon=True).start()
    with watch(pipe) as events, pytest.raises(gadjax.InputError):
        next(events)
    assert not site.asked
