/** Starts topo as a child process, and reads the JSON lines that the child writes. */

export function startSelf(
  args: readonly string[],
  stdin: "null" | "piped" = "null",
): Deno.ChildProcess {
  const denoArgs = ["run", "-A", "--no-config", "--no-lock", "--quiet", Deno.mainModule];
  const child = new Deno.Command(Deno.execPath(), {
    args: [...Deno.build.standalone ? [] : denoArgs, ...args],
    stdin,
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  child.stderr.cancel();
  return child;
}

/**
 * Yields the messages of each chunk. A line that is not valid JSON, because the child crashed or a
 * library printed into it, is dropped.
 */
export async function* messagesFrom<Message>(
  stream: ReadableStream<Uint8Array>,
): AsyncGenerator<Message[]> {
  const decoder = new TextDecoder();
  let partialLine = "";
  for await (const chunk of stream) {
    const lines = (partialLine + decoder.decode(chunk, { stream: true })).split("\n");
    partialLine = lines.pop() ?? "";
    yield lines.flatMap((line) => {
      try {
        return [JSON.parse(line) as Message];
      } catch {
        return [];
      }
    });
  }
}
