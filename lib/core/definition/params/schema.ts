import * as z from "zod";
import { LIMITS } from "../../../base/limits.ts";
import { PARAM_NAME } from "./template.ts";

/** A script gets parameters as environment variables. These would steer it or its tools, or bash would overwrite them. */
const STEERING = new RegExp(
  `^(${[
    "PATH|CDPATH|ENV|IFS|HOME|SHELL|SHELLOPTS|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|PS[0-4]|PROMPT_COMMAND|TMPDIR|TMOUT",
    "PWD|OLDPWD|UID|EUID|PPID|GROUPS|RANDOM|SRANDOM|SECONDS|EPOCHSECONDS|EPOCHREALTIME|LINENO|SHLVL|OPTIND|OPTERR",
    "FUNCNAME|FUNCNEST|PIPESTATUS|DIRSTACK|HISTCMD|GCONV_PATH|LOCPATH|NLSPATH|HOSTALIASES|CLASSPATH|CURL_HOME|WGETRC",
    "EDITOR|VISUAL|PAGER|LESSOPEN|TAR_OPTIONS|MAKEFLAGS|SSLKEYLOGFILE|SSL_CERT_(FILE|DIR)|\\w+_CA_BUNDLE|SSH_ASKPASS",
    "NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|JAVA_(HOME|OPTS|TOOL_OPTIONS)|JDK_JAVA_OPTIONS",
    "(BASH|PYTHON|PERL|RUBY)[A-Z0-9_]*|(LD|DYLD|GLIBC|MALLOC|OPENSSL|GIT|XDG|AWS|CODEBUILD|STEPYARD)_\\w*",
    "(NPM_CONFIG|npm_config)_\\w*|(HTTPS?|FTP|ALL|NO)_PROXY|(https?|ftp|all|no)_proxy",
  ].join("|")})$`,
);

const paramName = z
  .string()
  .regex(PARAM_NAME, {
    error: "This is not a name for a parameter.\nStart with a letter, then use up to 63 letters, digits or _.",
  })
  // The AWS SDK takes a map with this key for an instance of a class.
  .refine((name) => name !== "constructor", { error: "This name is reserved.\nChoose another name." })
  .refine((name) => !STEERING.test(name), {
    error: "As an environment variable, this name would steer a script.\nChoose another name.",
  });

/** A number or a boolean has been made text, as it was typed, before this sees it. */
export const paramText = z
  .union([z.string(), z.number(), z.boolean()], {
    error: "A parameter's value is text, a number or a boolean.\nPut it in quotes.",
  })
  .transform(String)
  .refine((text) => !text.includes("\0"), { error: "A value cannot hold the character NUL.\nRemove it." });

export function paramsSchema<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(paramName, value).refine((params) => Object.keys(params).length <= LIMITS.params, {
    error: `There are more than ${LIMITS.params} parameters.\nPass the rest in the input.`,
  });
}
