/** Characters that `JSON.stringify` leaves as they are, but that could control a terminal. */
const UNESCAPED = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

export function escapeJson(json: string): string {
  return json.replace(
    UNESCAPED,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function formatJson(document: object): string {
  return `${escapeJson(JSON.stringify(document, null, 2))}\n`;
}
