// What the user keeps, and the plan that follows from it. Only departures from the advice are stored.
const decisions = {
  storageKey: `msvsm review ${location.pathname}`,
  advised: (file) => file.row?.action !== "remove",
  key: (file) => `${file.row.checksum} ${file.row.path}`,
  isChanged: (set) => set.files.some((file) => file.kept !== decisions.advised(file)),
  isFixed: (file) => !file.row || file.protected || !file.online,
  // A file on an unplugged disk cannot be checked, so it cannot be the one that stays.
  keepsAny: (set) => set.files.some((file) => file.kept && file.online) || set.files.every((file) => file.kept),

  stored() {
    try {
      return JSON.parse(localStorage.getItem(this.storageKey)) ?? {};
    } catch {
      return {}; // storage is switched off
    }
  },

  load(sets) {
    const stored = this.stored();
    for (const set of sets) {
      for (const file of set.files) file.kept = this.isFixed(file) || (stored[this.key(file)] ?? this.advised(file));
      if (!this.keepsAny(set)) this.reset(set);
    }
  },

  // Returns what to tell the user, if anything.
  save(set) {
    const stored = this.stored();
    for (const file of set.files.filter((one) => one.row)) {
      stored[this.key(file)] = file.kept === this.advised(file) ? undefined : file.kept;
    }
    try {
      localStorage.setItem(this.storageKey, JSON.stringify(stored));
      return "";
    } catch {
      return "This browser stores nothing for the page, so download the plan before you leave it.";
    }
  },

  toggle(set, file) {
    if (this.isFixed(file)) return file.row ? `That file is ${file.protected ? "protected" : "offline"}.` : "";
    file.kept = !file.kept;
    if (this.keepsAny(set)) return this.save(set);
    file.kept = true;
    return "One file must stay. Keep another first.";
  },

  reset(set) {
    for (const file of set.files) file.kept = this.advised(file);
    return this.save(set);
  },

  // The kept file that is nearest to it: an identical one, else one of its group, else another version.
  keeperOf(set, file) {
    const kept = set.files.filter((one) => one.kept && one.online);
    const twin = kept.find((one) => one.content === file.content);
    return twin ?? kept.find((one) => file.row.group && one.row.group === file.row.group) ?? kept[0];
  },

  going: (set) => set.files.filter((file) => !file.kept),
  freed: (files) => files.reduce((sum, file) => sum + Number(file.row.frees), 0),

  plan(sets, columns) {
    const rows = sets.flatMap((set) => set.files.filter((file) => file.row).map((file) => {
      if (file.kept) return { ...file.row, action: "keep", why: this.advised(file) ? file.row.why : "your choice" };
      const { path, checksum } = this.keeperOf(set, file).row;
      const why = path === file.row.keeper ? file.row.why : "your choice";
      return { ...file.row, action: "remove", keeper: path, keeper_checksum: checksum, why };
    }));
    const lines = rows.map((row) => columns.map((name) => `"${row[name].replaceAll('"', '""')}"`).join(","));
    const text = `${[columns.join(","), ...lines].join("\r\n")}\r\n`;
    // A byte of a name that is not UTF-8 has come as a lone surrogate, and must leave as that byte.
    const parts = text.split(/([\udc80-\udcff])/u).map((part, n) => (n % 2 ? Uint8Array.of(part.charCodeAt(0) - 0xdc00) : part));
    return new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", ...parts], { type: "text/csv" });
  },
};
