// The files that were dropped or chosen, each with its path inside its folder.

export const chosenFiles = (input) => [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

// Call it during the drop event: afterwards the browser empties the transfer.
export async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? filesIn(entries) : chosenFiles({ files });
}

async function filesIn(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isDirectory) return filesIn(await entriesOf(entry));
    return { file: await new Promise((...settle) => entry.file(...settle)), path: entry.fullPath.slice(1) };
  });
  return (await Promise.all(found)).flat();
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  // A reader hands over a hundred entries at a time.
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) entries.push(...some);
  return entries;
}
