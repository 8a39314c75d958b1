// Two videos that play in step. Whenever one has to seek or load, the other waits for it.
class Players {
  static LEAD = 0.5; // seconds of drift that call for a seek; less is made up by playing a little faster or slower

  constructor(box, note) {
    Object.assign(this, { box, note, both: [...box.querySelectorAll("video")] });
    [this.leader, this.follower] = this.both;
    this.both.forEach((player, side) => {
      const name = () => this.job.videos[side].name;
      player.onerror = () => this.job && this.stop(`This browser cannot play ${name()}, or the file has moved.`);
      player.onwaiting = () => this.job?.running && this.job.state === "playing" && !player.seeking && this.settle();
      for (const event of ["loadedmetadata", "canplay", "seeked"]) player.addEventListener(event, () => this.advance());
    });
    this.leader.onplay = () => this.job?.state === "paused" && this.play(this.job, this.leader.currentTime);
    this.leader.onseeking = () => ["playing", "paused"].includes(this.job?.state) && this.settle();
    this.leader.onpause = () => {
      if (this.job?.state !== "playing" || !this.leader.paused) return;
      this.job.running = false;
      this.settle();
    };
    setInterval(() => this.job?.state === "playing" && this.follow(), 50);
  }

  // `job` has two `videos`, the first one's `span` to play, and `otherTime`, which gives the second's for a time in it.
  play(job, time) {
    const [start, end] = job.span;
    this.job = { ...job, running: true, state: "opening", from: time >= start && time < end - 0.1 ? time : start };
    this.note.textContent = "Loading…";
    this.box.hidden = false;
    this.box.scrollIntoView({ block: "nearest" });
    this.both.forEach((player, side) => {
      player.pause();
      if (player.getAttribute("src") !== job.videos[side].url) player.src = job.videos[side].url;
    });
    this.advance();
  }

  stop(note = "") {
    this.job = undefined;
    for (const player of this.both) {
      player.removeAttribute("src");
      player.load();
    }
    this.box.hidden = true;
    this.note.textContent = note;
  }

  // Hold both, and bring the second to the moment of the first.
  settle(time = this.leader.currentTime) {
    const { span, otherTime } = this.job;
    const inside = Math.min(Math.max(time, span[0]), span[1]);
    Object.assign(this.job, { state: "seeking", targets: [inside, Math.max(0, otherTime(inside))] });
    this.both.forEach((player, side) => {
      player.pause();
      if (Math.abs(player.currentTime - this.job.targets[side]) > 0.04) player.currentTime = this.job.targets[side];
    });
    this.advance();
  }

  advance() {
    const { job, both } = this;
    if (job?.state === "opening" && both.every((player) => player.readyState >= player.HAVE_METADATA)) {
      const fault = both.map((player, side) => Players.fault(player, job.videos[side])).find(Boolean);
      return fault ? this.stop(fault) : this.settle(job.from);
    }
    if (job?.state !== "seeking" || both.some((player) => player.seeking)) return;
    const lost = both.findIndex((player, side) => Math.min(job.targets[side], player.duration) - player.currentTime > 1);
    if (lost >= 0) return this.stop(`${job.videos[lost].name} cannot be wound on, as its server or its format does not allow that. Open this page as a file.`);
    if (job.running && both.some((player) => player.readyState < player.HAVE_FUTURE_DATA && !player.ended)) return;
    job.state = job.running ? "playing" : "paused";
    this.note.textContent = job.targets[0] >= job.span[1] - 0.05 ? "That is the end of what the two share." : job.caption;
    if (!job.running) return;
    for (const player of this.speed() > 0 ? both : [this.leader]) player.play().catch(() => {}); // see `onerror`
  }

  speed() {
    const time = this.leader.currentTime;
    return this.job.speed ?? (this.job.otherTime(time + 0.001) - this.job.otherTime(time)) / 0.001;
  }

  follow() {
    const { job, leader, follower } = this;
    if (leader.currentTime >= job.span[1] - 0.05 || leader.ended) {
      job.running = false;
      return this.settle(job.span[1]);
    }
    const behind = Math.min(Math.max(0, job.otherTime(leader.currentTime)), follower.duration) - follower.currentTime;
    if (this.speed() < 0) {
      if (!follower.seeking) follower.currentTime += behind; // no browser plays backwards
    } else if (Math.abs(behind) > Players.LEAD) {
      this.settle();
    } else {
      const rate = this.speed() * leader.playbackRate * (1 + (Math.abs(behind) > 0.04 ? behind : 0));
      follower.playbackRate = Math.min(8, Math.max(0.125, rate));
    }
  }

  static fault(player, video) {
    const timed = Number.isFinite(player.duration) && video.lengths.length;
    const longer = timed && video.lengths.every((seconds) => Math.abs(seconds - player.duration) > 0.5 + 0.001 * seconds);
    const sides = [player.videoWidth, player.videoHeight];
    const resized = sides[0] && video.size[0] && !video.size.some((side) => sides.includes(side));
    if (!sides[0] && video.size[0]) {
      return `This browser cannot show the picture of ${video.name} (${video.codec}). Open the file in a video player.`;
    }
    return longer || resized ? `${video.name} has changed since this page was made, so it is not played.` : "";
  }
}
