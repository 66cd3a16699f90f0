import type { NamedFile } from './types';

/** Names a file by its path in the folder that was picked, if any. */
export function named(file: File | NamedFile): NamedFile {
  return 'file' in file ? file : { name: file.webkitRelativePath || file.name, file };
}

/** Lists a drop's files, walking its folders. Call it inside the drop event, after which the list is emptied. */
export async function filesOfDrop(transfer: DataTransfer): Promise<NamedFile[]> {
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const lists = items.map(({ entry, file }) => (entry?.isDirectory ? walk(entry) : file ? [named(file)] : []));
  return (await Promise.all(lists)).flat();
}

async function walk(entry: FileSystemEntry): Promise<NamedFile[]> {
  if (entry.isFile) {
    // A dangling link cannot be opened, and a folder picker leaves it out too.
    const file = await new Promise<File | null>((done) => (entry as FileSystemFileEntry).file(done, () => done(null)));
    return file ? [{ name: entry.fullPath.replace(/^\//, ''), file }] : [];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // Chromium lists a hundred entries at a time.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((done) => reader.readEntries(done, () => done([])));
    if (batch.length === 0) return (await Promise.all(children.map(walk))).flat();
    children.push(...batch);
  }
}
