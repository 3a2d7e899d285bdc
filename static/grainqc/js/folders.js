// Lists dropped or chosen files as { file, path }, with paths relative to the dropped folder.

export const chosenFiles = (input) =>
  [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

// Call it during the drop event: afterwards the browser empties the DataTransfer.
export async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? filesIn(entries) : chosenFiles({ files });
}

async function filesIn(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isDirectory) return filesIn(await entriesOf(entry));
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return { file, path: entry.fullPath.slice(1) };
  });
  return (await Promise.all(found)).flat();
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  // readEntries() returns at most 100 entries per call, and none once the folder is exhausted.
  while (true) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return entries;
    entries.push(...batch);
  }
}
