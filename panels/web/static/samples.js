// The recent values of the plotted signals. The server sends each sample once.

import { on, publish } from "./store.js";

function floats(base64, Type) {
  return new Type(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
}

export class Samples {
  constructor(names = [], packed = null) {
    this.times = [];
    this.columns = new Map(names.map((name) => [name, []]));
    if (packed) this.append(packed);
  }

  append(packed) {
    const [times, values] = [
      floats(packed.times, Float64Array),
      floats(packed.values, Float32Array),
    ];
    for (const time of times) this.times.push(time);
    let next = 0;
    for (const column of this.columns.values()) {
      for (let i = 0; i < times.length; i++) column.push(values[next++]);
    }
  }

  /** The index of the first sample at or after `time`. */
  indexAt(time) {
    let [low, high] = [0, this.times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.times[middle] < time - 1e-5) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  forgetBefore(time) {
    const count = this.indexAt(time);
    if (count > 500)
      for (const list of [this.times, ...this.columns.values()]) list.splice(0, count);
  }
}

/** Publishes the section "curves": `{ kept, abandoned }`. */
export function collectSamples() {
  const curves = { kept: new Samples(), abandoned: null };
  let seconds = Infinity;
  on("history", (history) => {
    seconds = history.seconds;
    curves.kept = new Samples(history.names, history.kept);
    curves.abandoned = history.abandoned && new Samples(history.names, history.abandoned);
    publish({ curves });
  });
  on("samples", (packed) => {
    curves.kept.append(packed);
    curves.kept.forgetBefore(curves.kept.times.at(-1) - seconds);
    publish({ curves });
  });
}
