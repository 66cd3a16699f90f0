// Small recordings in the binary formats that the example does not cover.

type Integer = number | bigint;

function words(size: 2 | 4 | 8, values: Integer[]): Buffer {
  return Buffer.concat(values.map((value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, size)));
}

const u16 = (...values: Integer[]) => words(2, values);
const u32 = (...values: Integer[]) => words(4, values);
const u64 = (...values: Integer[]) => words(8, values);
const text = (value: string) => Buffer.concat([Buffer.from(value)], (value.length + 8) & ~7);

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

function message(...fields: [tag: number, value: number | Buffer][]): Buffer {
  return Buffer.from(
    fields.flatMap(([tag, value]) =>
      typeof value === 'number' ? [tag * 8, ...varint(value)] : [tag * 8 + 2, ...varint(value.length), ...value],
    ),
  );
}

/** A pprof processor profile, each of whose records stands for some samples of 10 ms. */
export function cpuProfile(records: { name: string; samples: number }[]): Buffer {
  const values = records.map(({ name, samples }) => ({ name, tenant: '', objects: samples, bytes: samples * 1e7 }));
  return heapProfile(values, ['samples', 'cpu', 'nanoseconds']);
}

/** A pprof heap profile of named functions, with the label "tenant". */
export function heapProfile(
  samples: { name: string; tenant: string; objects: number; bytes: number }[],
  [counted, measured, unit] = ['objects', 'space', 'bytes'],
): Buffer {
  const strings = [''];
  const string = (value: string) => strings.push(value) - 1;
  const sampleType = (type: string, unit: string) => message([1, message([1, string(type)], [2, string(unit)])]);
  return Buffer.concat([
    sampleType(counted, 'count'),
    sampleType(measured, unit),
    ...samples.map(({ name, tenant, objects, bytes }, i) => {
      const label = message([1, string('tenant')], [2, string(tenant)]);
      return message(
        [2, message([1, i + 1], [2, objects], [2, bytes], [3, label])],
        [4, message([1, i + 1], [4, message([1, i + 1])])],
        [5, message([1, i + 1], [2, string(name)])],
      );
    }),
    ...strings.map((value) => message([6, Buffer.from(value)])),
  ]);
}

const base = 0x7f00_0000_0000;

/** A perf.data in pipe mode. Each process runs its own file called /app/server, and is sampled at one offset in it. */
export function containerRecording(processes: { cgroup: string; offset: number; samples: number }[], lost = 0): Buffer {
  const record = (type: number, ...parts: Buffer[]) => {
    const body = Buffer.concat(parts);
    const inUserSpace = 2;
    return Buffer.concat([u32(type), u16(inUserSpace, 8 + body.length), body]);
  };
  const types = { comm: 3, sample: 9, mmap2: 10, lostSamples: 13, cgroup: 19, attr: 64 };
  const ipTidTimeCgroup = 0b111 | (1 << 21);
  return Buffer.concat([
    Buffer.from('PERFILE2'),
    u64(16),
    record(types.attr, Buffer.concat([u32(0, 128), u64(0, 1, ipTidTimeCgroup)], 128), u64(1)),
    ...processes.flatMap(({ cgroup, offset, samples }, i) => {
      const id = 101 + i; // of the process, its cgroup and its file
      const file = [u32(8, 1), u64(id, 0), u32(5, 2), text('/app/server')];
      return [
        record(types.cgroup, u64(id), text(cgroup)),
        record(types.comm, u32(id, id), text('server')),
        record(types.mmap2, u32(id, id), u64(base + 0x1000, 0x1000, 0x1000), ...file),
        ...Array.from({ length: samples }, (_, n) =>
          record(types.sample, u64(base + offset), u32(id, id), u64(id * 1e9 + n * 1e6, id)),
        ),
      ];
    }),
    record(types.lostSamples, u64(lost)),
  ]);
}

/** An x86-64 core dump without memory. Its threads stand at offsets in one file, and the first has the signal. */
export function coreDump(path: string, signal: number, offsets: number[]): Buffer {
  const note = (type: number, content: Buffer) => Buffer.concat([u32(5, content.length, type), text('CORE'), content]);
  const threads = offsets.map((offset, i) => {
    const status = Buffer.alloc(336);
    status.writeUInt16LE(i === 0 ? signal : 0, 12);
    status.writeUInt32LE(501 + i, 32);
    u64(base + offset, 0x33, 0, 0x7ffc_0000_0000).copy(status, 240); // rip, cs, eflags, rsp
    return note(1, status);
  });
  const files = note(0x46494c45, Buffer.concat([u64(1, 4096, base, base + 0x2000, 0), text(path)]));
  const notes = Buffer.concat([...threads, files]);
  const header = [Buffer.concat([Buffer.from('\x7fELF\x02\x01\x01')], 16), u16(4, 62), u32(1), u64(0, 64, 0), u32(0)];
  return Buffer.concat([...header, u16(64, 56, 1, 0, 0, 0), u32(4, 0), u64(120, 0, 0, notes.length, 0, 4), notes]);
}
