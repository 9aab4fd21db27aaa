// The edits are kept in the browser's storage, and are made again when the page opens.

import { edited } from "./edits.js";

export class EditLog {
  /** `key` stands for the result's content, so that no other result gets these edits. */
  constructor(key, original, onChange) {
    Object.assign(this, { key, original, onChange });
    this.restore();
    // Another tab may show the same result, and neither may overwrite the other's edits.
    addEventListener("storage", (event) => {
      if (event.key !== key || !event.newValue) return;
      this.restore();
      onChange();
    });
  }

  restore() {
    // `done` counts the edits that aren't undone. The rest can be redone.
    this.stored = { edits: [], done: 0, isSaved: true, tracksWereSaved: false, rank: -1 };
    this.states = [this.original];
    try {
      const stored = { ...this.stored, ...JSON.parse(localStorage.getItem(this.key)) };
      const states = [this.original];
      for (const edit of stored.edits) states.push(edited(states.at(-1), edit));
      Object.assign(this, { stored, states, isKept: true });
    } catch {
      this.isKept = false;
    }
  }

  get state() {
    return this.states[this.stored.done];
  }

  get canUndo() {
    return this.stored.done > 0;
  }

  get canRedo() {
    return this.stored.done < this.stored.edits.length;
  }

  add(edit) {
    const { edits, done } = this.stored;
    this.states = [...this.states.slice(0, done + 1), edited(this.state, edit)];
    this.update({ edits: [...edits.slice(0, done), edit], done: done + 1, isSaved: false });
  }

  undo() {
    this.update({ done: this.stored.done - 1, isSaved: false });
  }

  redo() {
    this.update({ done: this.stored.done + 1, isSaved: false });
  }

  update(changes) {
    Object.assign(this.stored, changes);
    try {
      localStorage.setItem(this.key, JSON.stringify(this.stored));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
    this.onChange();
  }
}
