import type { NamedFile } from './types';

/** Names a file by its path in the folder that was picked, if any. */
export function named(file: File | NamedFile): NamedFile {
  return 'file' in file ? file : { name: file.webkitRelativePath || file.name, file };
}

/** Lists a drop's files, walking its folders. Call it inside the drop event, after which the list is emptied. */
export async function filesOfDrop(transfer: DataTransfer): Promise<NamedFile[]> {
  return (await Promise.all([...transfer.items].map(filesOfItem))).flat();
}

interface DroppedItem extends DataTransferItem {
  getAsFileSystemHandle?(): Promise<FileSystemDirectoryHandle>;
}

async function filesOfItem(item: DroppedItem): Promise<NamedFile[]> {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (!entry?.isDirectory) return file ? [named(file)] : [];
  // Chromium cannot list an entry for a page on file://.
  const handle = location.protocol === 'file:' ? item.getAsFileSystemHandle?.() : undefined;
  const files = await (handle?.then((folder) => walkHandle(folder, entry.name)) ?? walk(entry)).catch(() => []);
  if (files.length === 0) throw new Error(`${entry.name} is empty, or the browser hides it: try “Choose a folder”.`);
  return files;
}

async function walkHandle(
  handle: FileSystemDirectoryHandle | FileSystemFileHandle,
  name: string,
): Promise<NamedFile[]> {
  if (handle.kind === 'file') return [{ name, file: await handle.getFile() }];
  const lists: Promise<NamedFile[]>[] = [];
  for await (const child of handle.values()) lists.push(walkHandle(child, `${name}/${child.name}`).catch(() => []));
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
