// The player knows the current frame. It follows a video where there is one, and the wall clock otherwise.

import { clamp, frameAt, secondsAt } from "./clock.js";

export class Player {
  /** `recording` has the `first` and the `last` frame, and a `clock`. */
  constructor(video, recording, onFrame) {
    Object.assign(this, { video, recording, onFrame, source: null, isPlaying: false, speed: 1 });
    // While the video seeks, its picture is still that of `shown`, and the boxes stay with the picture.
    this.frame = recording.first;
    this.shown = recording.first;
    video.addEventListener("seeked", () => this.sought !== this.frame && !this.isPlaying && this.seekVideo());
    video.addEventListener("ended", () => {
      if (!this.isPlaying) return;
      // A busy browser skips pictures, and may have skipped the last.
      this.frame = recording.last;
      this.pause();
    });
  }

  /** This resolves to whether the browser plays the source, which has a `url` and a `clock`. */
  async open(source) {
    const { video } = this;
    this.pause();
    this.source = null;
    video.cancelVideoFrameCallback?.(this.request);
    const firstPicture = await new Promise((resolve) => {
      if (!video.requestVideoFrameCallback) return resolve(null);
      video.onerror = () => resolve(null);
      video.onloadedmetadata = () => video.videoWidth || resolve(null);
      video.src = source.url;
      this.request = video.requestVideoFrameCallback((_, picture) => resolve(picture));
    });
    if (firstPicture) {
      // A file's own clock need not start at 0.
      this.source = { ...source, start: firstPicture.mediaTime };
      this.follow(firstPicture);
    }
    video.hidden = !firstPicture;
    this.seek(this.frame);
    return Boolean(firstPicture);
  }

  follow({ mediaTime }) {
    this.shown = frameAt(this.source.clock, mediaTime - this.source.start);
    if (this.isPlaying && !this.video.seeking) this.frame = this.shown;
    this.request = this.video.requestVideoFrameCallback((_, picture) => this.follow(picture));
    this.onFrame();
  }

  seek(frame) {
    this.frame = clamp(Math.round(frame), this.recording.first, this.recording.last);
    if (!this.source) this.shown = this.frame;
    // A new seek would abort the one under way, and a drag would then show no picture until it ends.
    else if (!this.video.seeking || this.isPlaying) this.seekVideo();
    this.playedTo = secondsAt(this.recording.clock, this.frame);
    this.onFrame();
  }

  seekVideo() {
    this.sought = this.frame;
    // At a frame's very start, rounding could show the one before.
    this.video.currentTime = this.source.start + secondsAt(this.source.clock, this.frame + 0.25);
  }

  setSpeed(speed) {
    this.speed = speed;
    this.video.defaultPlaybackRate = speed;
    this.video.playbackRate = speed;
  }

  play() {
    this.isPlaying = true;
    this.seek(this.frame < this.recording.last ? this.frame : this.recording.first);
    if (this.source) this.video.play().catch(() => this.pause());
    else this.tick(performance.now());
  }

  tick(before) {
    this.animation = requestAnimationFrame((now) => {
      this.playedTo += (Math.max(now - before, 0) / 1000) * this.speed;
      this.frame = Math.min(frameAt(this.recording.clock, this.playedTo), this.recording.last);
      this.shown = this.frame;
      if (this.frame === this.recording.last) return this.pause();
      this.onFrame();
      this.tick(now);
    });
  }

  pause() {
    if (!this.isPlaying) return;
    this.isPlaying = false;
    cancelAnimationFrame(this.animation);
    this.video.pause();
    this.seek(this.frame);
  }
}
