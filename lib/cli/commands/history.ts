/** `topo history`: follows parts and their failures through saved snapshots. */
import { historyOf } from "../../analysis/history/history.ts";
import { judgeHistory } from "../../analysis/history/judge.ts";
import type { NodeState } from "../../analysis/history/state.ts";
import { InputError } from "../../base/errors.ts";
import { memoize } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { REDACTED_HOST } from "../../facts/host.ts";
import { historyJson, historyText } from "../../report/history.ts";
import type { Arguments } from "../arguments.ts";
import { checkOptionsOf } from "../check_options.ts";
import { EXIT_CODE_OF } from "../exit_codes.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";
import { surveyNodes } from "../survey.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const options = await checkOptionsOf(args);
  const survey = await surveyNodes(args.operands, { state: options }, args.count("jobs"));
  const parseState = memoize((json: string): NodeState => JSON.parse(json));
  const unreadable = [...survey.unreadable];
  const captures = survey.summaries.flatMap(
    ({ path, name, isNamed, takenAt, savedAt, stateJson }) => {
      const time = takenAt ?? savedAt;
      if (stateJson && isNamed && name !== REDACTED_HOST && time !== null) {
        return [{ path, name, time, state: parseState(stateJson), hasOwnTime: takenAt !== null }];
      }
      const reason = name === REDACTED_HOST
        ? "it is redacted, so its parts cannot be followed"
        : `it does not say ${isNamed ? "when it was taken" : "which node it is of"}`;
      unreadable.push({ path, reason });
      return [];
    },
  );
  if (captures.length === 0) {
    const path = unreadable[0]?.path ?? args.operands[0];
    const reason = unreadable[0]?.reason ?? "there are no files in it";
    throw new InputError(`no capture could be read: ${path}: ${reason}`);
  }
  const undated = captures.filter(({ hasOwnTime }) => !hasOwnTime).length;
  if (undated > 0) {
    remark(`for ${counted(undated, "capture")} without a time, the file's time is used`);
  }

  const history = historyOf(captures);
  const policy = options.policy?.path;
  const answer = { ...history, ...judgeHistory(history, unreadable), policy, unreadable };
  return {
    output: jsonOr(args, () => historyJson(answer), (width) => historyText(answer, width)),
    exitCode: EXIT_CODE_OF[answer.verdict],
  };
}
