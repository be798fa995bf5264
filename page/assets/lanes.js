// The timeline's data: a lane for each CPU and thread, and the wakeups that lead from one to another.
/* global threadLabel, stemOf */
/* exported State, lanesOf, wakeChain, anInterrupt */
"use strict";

/** As Piece::State. */
const State = { running: 0, runnable: 1, blocked: 2, unknown: 3, mixed: 4, idle: 5 };
const anInterrupt = -2;

/**
 * Times count from the window's start. The three facts are, on a CPU: the thread that ran most, and the thousandths
 * busy and unknown. Of a thread that is running or runnable: its CPU, and whether it was preempted. Blocked: the kind
 * of wait, the waker, and the waker's call site. Mixed: the thousandths running, runnable and blocked.
 * @typedef {{lane: Lane, begin: number, end: number, state: number, facts: number[]}} Stretch
 */

class Track {
  /** @param {Lane} lane @param {number[]} numbers for each stretch: the gap before it, its length, its state and its facts */
  constructor(lane, numbers) {
    this.lane = lane;
    this.numbers = numbers;
    this.ends = new Float64Array(numbers.length / 6);
    for (let index = 0, time = 0; index < this.ends.length; ++index) this.ends[index] =
      time += numbers[6 * index] + numbers[6 * index + 1];
  }

  /**
   * Those that overlap the span, in order.
   * @param {number} from @param {number} to @returns {Generator<Stretch>}
   */
  * within(from, to) {
    let low = 0;
    for (let high = this.ends.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] <= from) low = middle + 1;
      else high = middle;
    }
    for (let index = low; index < this.ends.length; ++index) {
      const [at, end, { numbers }] = [6 * index, this.ends[index], this];
      if (end - numbers[at + 1] >= to) return;
      yield { lane: this.lane, begin: end - numbers[at + 1], end, state: numbers[at + 2], facts: numbers.slice(at + 3, at + 6) };
    }
  }
}

class Lane {
  /** @param {TimelineData} data @param {number} index */
  constructor(data, index) {
    const { cpu, thread, coarse, fine } = data.lanes[index];
    this.index = index;
    this.cpu = cpu;
    this.number = thread;
    this.thread = thread === undefined ? undefined : data.threads[thread];
    this.label = this.thread ? threadLabel(this.thread) : `CPU ${cpu}`;
    /** All of the window, with short stretches merged. */
    this.coarse = new Track(this, coarse);
    /** Every stretch near the stalls. */
    this.fine = new Track(this, fine);
  }

  /** @param {number} time @returns {Stretch | undefined} */
  at(time) { return [...this.fine.within(time, time + 0.5), ...this.coarse.within(time, time + 0.5)][0]; }

  /**
   * The waits that ended in the span.
   * @param {number} from @param {number} to
   */
  waitsEnding(from, to) {
    const waits = [...this.coarse.within(from, to), ...this.fine.within(from, to)]
      .filter(stretch => stretch.state === State.blocked && stretch.end <= to);
    return [...new Map(waits.map(wait => [wait.end, wait])).values()];
  }
}

/**
 * They come ranked. A pool's threads stay together, at the place of its first.
 * @param {TimelineData} data
 */
function lanesOf(data) {
  const stems = data.lanes.map(({ thread }) => thread === undefined ? null : stemOf(data.threads[thread]));
  const order = new Intl.Collator("en", { numeric: true });
  return data.lanes.map((_, index) => new Lane(data, index))
    .sort((a, b) => stems.indexOf(stems[a.index]) - stems.indexOf(stems[b.index]) || order.compare(a.label, b.label));
}

/**
 * A wakeup that ended `wait`, which counts from `since`.
 * @typedef {{wait: Stretch, waker: Lane, since: number}} Hop
 */

/**
 * Who woke the lane's thread in the span, who woke those meanwhile, and so on. The longest waits are followed first.
 * @param {Lane[]} lanes @param {Lane} lane @param {number} from @param {number} to
 */
function wakeChain(lanes, lane, from, to) {
  const mostHops = 24;
  const leastShare = 0.02;
  const waitsOf = (/** @type {Lane} */ one, /** @type {number} */ since, /** @type {number} */ until) =>
    one.waitsEnding(since, until).map(wait => ({ wait, since: Math.max(since, wait.begin) }))
      .filter(hop => hop.wait.end - hop.since >= leastShare * (to - from));
  /** @type {Hop[]} */
  const hops = [];
  for (const pending = waitsOf(lane, from, to); pending.length > 0 && hops.length < mostHops; pending.shift()) {
    pending.sort((a, b) => b.wait.end - b.since - (a.wait.end - a.since));
    const { wait, since } = pending[0];
    const waker = lanes.find(one => one.number === wait.facts[1]);
    if (!waker || hops.some(hop => hop.wait.lane === wait.lane && hop.wait.end === wait.end)) continue;
    hops.push({ wait, waker, since });
    pending.push(...waitsOf(waker, since, wait.end));
  }
  return hops;
}
