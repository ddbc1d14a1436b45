import type { IssuerSettings, SETTINGS_FILE } from "../../base/console-hosting.ts";
import type { IssuerSession } from "./issuer-session.ts";
import { stopAt } from "./sign-in-notice.ts";

// How the console proves who is calling. A local server prints a link whose fragment holds its token. A stack names an
// issuer to sign in with.

const SETTINGS: typeof SETTINGS_FILE = "config.json";
const TOKEN = "stepyard-token";
const LINK = "#token=";

let session: IssuerSession | undefined;

function takeTokenFromLink(): void {
  if (location.hash.startsWith(LINK)) {
    localStorage.setItem(TOKEN, new URLSearchParams(location.hash.slice(1)).get("token") ?? "");
    history.replaceState(null, "", location.pathname);
  }
  // A link that is opened in a tab which already shows the console changes only the fragment.
  addEventListener("hashchange", () => location.hash.startsWith(LINK) && location.reload());
}

/** Called once, before the first call. It never ends if the page is left, or shows why it cannot go on. */
export async function signIn(): Promise<void> {
  try {
    const response = await fetch(SETTINGS);
    if (!response.ok) throw new Error(`The server answered ${response.status} for ${SETTINGS}.`);
    const settings = (await response.json()) as IssuerSettings | { issuer?: undefined };
    if (settings.issuer === undefined) return takeTokenFromLink();
    session = new (await import("./issuer-session.ts")).IssuerSession(settings);
    await session.begin();
  } catch (error) {
    const text = (error as Error).message;
    await stopAt({ title: "The console could not start", text, action: "Try again", act: () => location.reload() });
  }
}

/** It waits while the user signs in anew. */
export function bearerToken(): Promise<string | undefined> {
  return session ? session.token() : Promise.resolve(localStorage.getItem(TOKEN) ?? undefined);
}

/** Absent where there is nothing to sign out of. */
export function signOutAction(): (() => void) | undefined {
  return session && (() => void session?.end());
}
