"""Naming a live source, its clock, and which frames are dropped. Time is simulated, so nothing depends on speed."""

import sys
import threading
import types

import numpy as np
import pytest

from data_pipelines.errors import InputError
from data_pipelines.live.backlog import Backlog
from data_pipelines.live.clock import StreamClock
from data_pipelines.live.source import live_source, without_secrets


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:secret@cam.example:554/live?token=secret", "rtsp://cam.example:554/…"),
        ("rtmp://cam.example/app/secret", "rtmp://cam.example/…"),
        ("srt://cam.example:9000?passphrase=secret", "srt://cam.example:9000/…"),
        ("http://admin:se@cret@cam.example", "http://cam.example"),
        ("http://admin:se/cret@cam.example/", "http://…"),
        ("http://cam.example/?token=se@cret", "http://…"),
        ("udp://127.0.0.1:5000", "udp://127.0.0.1:5000"),
    ],
)
def test_only_the_host_of_a_url_is_shown(url, shown):
    source = live_source(url)
    assert (source.name, source.address) == (shown, url) and "cret" not in repr(source)
    assert without_secrets(f"unknown: {url}") == f"unknown: {shown}"


@pytest.mark.parametrize("url", ["ftp://me:secret@host/a.mp4", "file:///secret.mp4", "gs://bucket/secret.mp4"])
def test_other_schemes_are_refused(url):
    with pytest.raises(InputError, match="neither a local path nor a stream") as error:
        live_source(url)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("platform", "driver", "address"),
    [("linux", "v4l2", "/dev/video1"), ("darwin", "avfoundation", "1:none"), ("win32", "dshow", "video=back")],
)
def test_a_number_is_a_camera_unless_it_is_a_file(platform, driver, address, monkeypatch, tmp_path):
    devices = [("front", "video"), ("microphone", "audio"), ("back", "video")]
    listed = [types.SimpleNamespace(name=name, media_types=[kind]) for name, kind in devices]
    monkeypatch.setattr("av.device.enumerate_input_devices", lambda driver: listed)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2").mkdir()
    monkeypatch.setattr(sys, "platform", platform)
    assert (live_source(1).format, live_source("1").address) == (driver, address)
    assert live_source("2") is None and live_source("clip.mp4") is None


def seconds_of(stamps, arrivals, fps=None):
    clock = StreamClock(fps)
    return [clock.seconds_at(stamp, arrival) for stamp, arrival in zip(stamps, arrivals, strict=True)]


@pytest.mark.parametrize(
    ("stamps", "arrivals", "expected"),
    [
        ([50, 50.1, 50.3], [0, 0, 0], [0, 0.1, 0.3]),
        ([50, 50.1, 0, 0.1], [0, 0.1, 3.1, 3.2], [0, 0.1, 3.1, 3.2]),  # a sender restarts after 3 s
        ([0, 0.1, 9000, 9000.1], [0, 0, 0, 0], [0, 0.1, 0.2, 0.3]),  # two files were joined
        ([0, 0.1, 30.1], [0, 0.1, 30], [0, 0.1, 30.1]),  # a real pause
        ([0, 0.1, None, None], [0, 0, 0, 0], [0, 0.1, 0.2, 0.3]),
        ([0, 0.2, 0.1, 0.3], [0, 0, 0, 0], [0, 0.2, 0.201, 0.301]),  # out of order
    ],
)
def test_the_clock_always_rises(stamps, arrivals, expected):
    assert seconds_of(stamps, arrivals) == pytest.approx(expected)


def test_a_stated_rate_replaces_the_stamps_and_an_outage_counts():
    assert seconds_of([0, 0.04, 0.08], [0, 0, 0], fps=5) == pytest.approx([0, 0.2, 0.4])
    clock = StreamClock()
    clock.seconds_at(0, 0)
    clock.interrupt()
    assert clock.seconds_at(0.04, 7) == 7


def simulated(arrivals, cost, ends=False, **options):
    """Frame n shows second n / 25. This gives the second that each used frame shows, and when it was used."""
    now, used, sent = [0.0], [], 0
    backlog = Backlog(now=lambda: now[0], **{"can_wait": True} | options)
    free_at = 0.0
    while True:
        while sent < len(arrivals) and arrivals[sent] <= free_at:
            now[0] = arrivals[sent]
            backlog.put(sent / 25, 1000, sent / 25)
            sent += 1
        if ends and sent == len(arrivals):
            backlog.close()
        now[0] = free_at
        if taken := backlog.take(0):
            used.append((taken[-1], free_at))
            free_at += cost
        elif sent == len(arrivals):
            return np.array(used).T
        else:
            free_at = arrivals[sent]


MINUTES = np.arange(25 * 180) / 25


def test_a_slow_user_of_a_live_source_loses_frames_and_no_time():
    shown, used = simulated(MINUTES, cost=0.5)
    assert len(shown) == pytest.approx(360, abs=2) and (used - shown)[:-1].max() < 0.25
    assert len(simulated(MINUTES, cost=0.03)[0]) == len(MINUTES)


def test_the_delay_from_a_stall_wears_off():
    shown, used = simulated(np.where((MINUTES > 20) & (MINUTES < 25), 25, MINUTES), cost=0.5)
    assert np.diff(shown).max() < 1 and (used - shown)[(used > 50) & (used < 170)].max() < 0.25


def test_a_source_that_comes_in_segments_is_sampled_evenly():
    shown, used = simulated(np.ceil(MINUTES / 6 + 0.001) * 6, cost=0.5)
    assert np.diff(shown).max() < 1 and (used - shown).max() < 7


@pytest.mark.parametrize("pace", [3, 1000])
def test_a_recording_loses_nothing_however_slow_its_user(pace):
    shown, _ = simulated(MINUTES[:500] / pace, cost=2, ends=True)
    assert len(shown) == 500


@pytest.mark.parametrize("can_wait", [True, False])
def test_a_live_source_that_nobody_reads_fills_no_memory(can_wait):
    now = [0.0]
    backlog = Backlog(can_wait, most_bytes=20 << 20, now=lambda: now[0])
    for now[0] in MINUTES:
        backlog.put(now[0], 1 << 20, now[0])
    assert len(taken := backlog.take(0)) <= 20 and taken[-1] > 179.5


def test_a_recording_that_outgrows_the_memory_is_held_back():
    now, sent = [0.0], []
    backlog = Backlog(True, most_bytes=5 << 20, now=lambda: now[0])

    def send():
        for number in range(50):
            backlog.put(number, 1 << 20, number / 25)
            sent.append(number)
        backlog.close()

    (sender := threading.Thread(target=send, daemon=True)).start()
    for number in range(50):
        while sender.is_alive() and not (backlog._held_since is not None and len(backlog._entries) == 5):
            sender.join(0.001)
        now[0] += 60
        assert len(sent) <= number + 5 and backlog.take(10) == [number]


def test_an_outage_counts_whole_when_the_last_frame_before_it_came_late():
    clock = StreamClock()
    assert [clock.seconds_at(stamp, arrival) for stamp, arrival in [(7, 100), (8, 101), (9, 105)]] == [0, 1, 2]
    clock.interrupt()
    assert clock.seconds_at(0, 106) == 6
