// Parquet files with pyarrow's schema layout. The libraries are imported lazily.

import type { ByteWriter, ParquetWriter, SchemaElement } from 'hyparquet-writer';
import { createInvalidDatasetError } from './format.js';

const PRIMITIVE_TYPES: Record<string, Partial<SchemaElement>> = {
  bool: { type: 'BOOLEAN' },
  int32: { type: 'INT32' },
  int64: { type: 'INT64' },
  float32: { type: 'FLOAT' },
  float64: { type: 'DOUBLE' },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  bytes: { type: 'BYTE_ARRAY' },
};

/** Values of these dtypes rarely repeat, so dictionary encoding would only add time. */
const PLAIN_ENCODED_DTYPES = ['image', 'float32'];

export interface Column {
  name: string;
  /** A key of `PRIMITIVE_TYPES`, or `image` for the `{ bytes, path }` of Hugging Face's datasets. */
  dtype: string;
  /** The list nesting depth. Default: 0. */
  depth?: number;
}

export type Row = Record<string, unknown>;

function createSchemaElements({ name, dtype, depth = 0 }: Column): SchemaElement[] {
  const field = { name, repetition_type: 'OPTIONAL' } as const;
  if (depth > 0) {
    return [
      { ...field, converted_type: 'LIST', num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      ...createSchemaElements({ name: 'element', dtype, depth: depth - 1 }),
    ];
  }
  if (dtype !== 'image') return [{ ...field, ...PRIMITIVE_TYPES[dtype] }];
  const children = [
    createSchemaElements({ name: 'bytes', dtype: 'bytes' }),
    createSchemaElements({ name: 'path', dtype: 'string' }),
  ];
  return [{ ...field, num_children: 2 }, ...children.flat()];
}

const toBigInt = (value: unknown): unknown =>
  Array.isArray(value) ? value.map(toBigInt) : typeof value === 'number' ? BigInt(value) : value;

/** An in-memory Parquet file that can be serialized after any row group and then appended to. */
export class ParquetTable {
  private constructor(
    private readonly columns: readonly Column[],
    private readonly bytes: ByteWriter,
    private readonly writer: ParquetWriter,
  ) {}

  static async create(
    columns: readonly Column[],
    metadata: Record<string, string> = {},
  ): Promise<ParquetTable> {
    const { ByteWriter, ParquetWriter } = await import('hyparquet-writer');
    const writer = new ByteWriter();
    const schema = [
      { name: 'schema', num_children: columns.length },
      ...columns.flatMap(createSchemaElements),
    ];
    const kvMetadata = Object.entries(metadata).map(([key, value]) => ({ key, value }));
    return new ParquetTable(columns, writer, new ParquetWriter({ writer, schema, kvMetadata }));
  }

  get byteLength(): number {
    return this.bytes.offset;
  }

  get groupCount(): number {
    return this.writer.row_groups.length;
  }

  /** Adds one row group. */
  append(rows: readonly Row[]): this {
    const columnData = this.columns.map(({ name, dtype, depth }) => ({
      name,
      data: rows.map((row) => (dtype === 'int64' ? toBigInt(row[name]) : row[name]) ?? null),
      offsetIndex: false,
      // LeRobot filters episodes by the min/max statistics of index columns. PNG is already compressed.
      statistics: dtype === 'int64' && !depth,
      ...(dtype === 'image' && { codec: 'UNCOMPRESSED' as const }),
      ...(PLAIN_ENCODED_DTYPES.includes(dtype) && { encoding: 'PLAIN' as const }),
    }));
    this.writer.write({ columnData, rowGroupSize: rows.length });
    return this;
  }

  /** A view of the complete file, valid until the next `append` overwrites its footer. */
  toBytes(): Uint8Array {
    const end = this.bytes.offset;
    this.writer.finish();
    const file = this.bytes.getBytes();
    this.bytes.offset = this.bytes.index = end;
    return file;
  }
}

export interface ReadRowsOptions {
  /** Default: all. */
  columnFilter?(column: string): boolean;
  rowStart?: number;
  rowEnd?: number;
}

export async function readRows(
  path: string,
  { columnFilter, ...range }: ReadRowsOptions = {},
): Promise<Row[]> {
  const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects, parquetSchema } = await import(
    'hyparquet'
  );
  try {
    const file = await asyncBufferFromFile(path);
    const metadata = await parquetMetadataAsync(file);
    const names = parquetSchema(metadata).children.map(({ element }) => element.name);
    return await parquetReadObjects({
      file,
      metadata,
      columns: columnFilter && names.filter(columnFilter),
      utf8: false,
      ...range,
    });
  } catch (error) {
    throw createInvalidDatasetError(path, `${(error as Error).message}.`);
  }
}

/** Reshapes `values`, starting at `offset`, into nested arrays of `shape`. */
export function toNestedList(values: ArrayLike<unknown>, shape: readonly number[], offset = 0): unknown {
  if (shape.length === 0) return values[offset];
  const [length, ...innerShape] = shape;
  const stride = innerShape.reduce((size, dimension) => size * dimension, 1);
  const list = new Array(length);
  for (let i = 0; i < length; i++)
    list[i] =
      innerShape.length === 0 ? values[offset + i] : toNestedList(values, innerShape, offset + i * stride);
  return list;
}
