/** Parses one line of CSV, as a program prints it or a spreadsheet saves it. */
import { CsvError, parse } from "csv-parse/sync";

/** A spreadsheet may save semicolons or tabs. No column name contains a delimiter. */
export function delimiterOf(header: string): string {
  return [",", ";", "\t"].find((it) => header.includes(it)) ?? ",";
}

/** The cells, trimmed; `null` when a quote is not closed. */
export function cellsOf(line: string, delimiter: string): string[] | null {
  try {
    const options = { delimiter, record_delimiter: "\n", ltrim: true, relax_quotes: true };
    const [cells = []]: string[][] = parse(line.replace(/ +$/, ""), options);
    return cells.map((cell) => cell.trim());
  } catch (error) {
    if (error instanceof CsvError) return null;
    throw error;
  }
}
