/** Starts topo again, and reads the JSON lines that it writes. */

export function startSelf(
  args: readonly string[],
  stdin: "null" | "piped" = "null",
): Deno.ChildProcess {
  const script = ["run", "-A", "--no-config", "--no-lock", "--quiet", Deno.mainModule];
  const child = new Deno.Command(Deno.execPath(), {
    args: [...Deno.build.standalone ? [] : script, ...args],
    stdin,
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  child.stderr.cancel();
  return child;
}

/** The messages of each chunk. A line that a crash cut or a library wrote into is dropped. */
export async function* messagesFrom<Message>(
  stream: ReadableStream<Uint8Array>,
): AsyncGenerator<Message[]> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of stream) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield lines.flatMap((line) => {
      try {
        return [JSON.parse(line) as Message];
      } catch {
        return [];
      }
    });
  }
}
