import { ErrorResponse, UserManager } from "oidc-client-ts";
import type { User } from "oidc-client-ts";
import type { IssuerSettings } from "../../base/console-hosting.ts";
import { ask, stopAt } from "./sign-in-notice.ts";

/** Set by signing out. Without it the page would go straight to the issuer, who may still know the user. */
const SIGNED_OUT = "stepyard-signed-out";
/** A token must outlast the call that carries it. */
const MARGIN_SECONDS = 30;

/** The authorization code flow with PKCE. Tokens stay in the tab's session storage. */
export class IssuerSession {
  private readonly home = `${location.origin}/`;
  private readonly manager: UserManager;
  private renewal?: Promise<User>;
  private blockedOrigin?: string;

  constructor(private readonly settings: IssuerSettings) {
    this.manager = new UserManager({
      authority: settings.issuer,
      client_id: settings.clientId,
      scope: settings.scope,
      redirect_uri: this.home,
      post_logout_redirect_uri: this.home,
      // So that Back does not lead to a page that only leaves again.
      redirectMethod: "replace",
      // A timer does not run while a laptop sleeps, so each call looks at the token instead.
      automaticSilentRenew: false,
      requestTimeoutInSeconds: 20,
    });
    addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
      if (effectiveDirective === "connect-src") this.blockedOrigin = new URL(blockedURI).origin;
    });
  }

  /** Ends once there is a token. After a failure only a click leads to the issuer again, so there is no loop. */
  async begin(): Promise<void> {
    const query = new URLSearchParams(location.search);
    try {
      if (query.has("code") || query.has("error")) return await this.comeBack();
      if (sessionStorage.getItem(SIGNED_OUT)) return await this.offer("You are signed out", "");
      if (!(await this.current())) await this.leave();
    } catch (error) {
      if (error instanceof ErrorResponse) this.showRoute(error.state);
      await this.offer("Signing in failed", await this.causeOf(error));
    }
  }

  /** Calls wait for one renewal, since an issuer may accept a refresh token only once. */
  async token(): Promise<string> {
    this.renewal ??= this.current()
      .then((user) => user ?? this.signInAside())
      .finally(() => (this.renewal = undefined));
    return (await this.renewal).access_token;
  }

  async end(): Promise<void> {
    sessionStorage.setItem(SIGNED_OUT, "yes");
    // Not every issuer can revoke a token, or end its own session. The tokens are forgotten all the same.
    await this.manager.revokeTokens(["refresh_token"]).catch(() => undefined);
    const { id_token } = (await this.manager.getUser()) ?? {};
    await this.manager.removeUser();
    // Cognito reads these two in place of the standard's. With no ID token the library adds the first itself.
    const extraQueryParams = { ...(id_token && { client_id: this.settings.clientId }), logout_uri: this.home };
    await this.manager.signoutRedirect({ id_token_hint: id_token, extraQueryParams }).catch(() => location.reload());
  }

  /** The user, if their token holds or can be renewed without them. */
  private async current(): Promise<User | undefined> {
    const user = await this.manager.getUser();
    if (user?.refresh_token && (user.expires_in ?? Infinity) < MARGIN_SECONDS) {
      const renewed = await this.manager.signinSilent().catch(() => null);
      if (renewed) return renewed;
    }
    return user && !user.expired ? user : undefined;
  }

  private async leave(): Promise<void> {
    sessionStorage.removeItem(SIGNED_OUT);
    await this.manager.clearStaleState();
    await this.manager.signinRedirect({ state: location.hash });
    // The browser has brought this page back from its history.
    location.reload();
  }

  private async comeBack(): Promise<void> {
    const answer = location.href;
    this.showRoute("");
    const user = await this.manager.signinCallback(answer);
    if (user) return this.showRoute(user.state);
    // This is the window that `signInAside` opened, and it has handed the answer over.
    await stopAt({ title: "Go back to the console", text: "", action: "Close", act: () => close() });
  }

  /** In a window of its own, so that this page keeps its unsaved edits. */
  private signInAside(): Promise<User> {
    return ask({
      title: "Your sign-in has ended",
      text: "Sign in again in a new window. This page stays as it is, with any unsaved edits.",
      action: "Sign in",
      act: async () => {
        const user = await this.explained(this.manager.signinPopup());
        sessionStorage.removeItem(SIGNED_OUT);
        return user;
      },
    });
  }

  private offer(title: string, text: string): Promise<never> {
    return stopAt({ title, text, action: "Sign in", act: () => this.explained(this.leave()) });
  }

  private showRoute(fragment: unknown): void {
    history.replaceState(null, "", typeof fragment === "string" && fragment.startsWith("#") ? `/${fragment}` : "/");
  }

  private explained<T>(attempt: Promise<T>): Promise<T> {
    return attempt.catch(async (error: unknown) => {
      throw new Error(await this.causeOf(error));
    });
  }

  private async causeOf(error: unknown): Promise<string> {
    const { issuer } = this.settings;
    if (error instanceof ErrorResponse) return `${issuer} refused: ${error.error_description ?? error.error}`;
    // The browser tells of a blocked call only after the call has failed.
    await new Promise((resolve) => setTimeout(resolve, 50));
    if (this.blockedOrigin)
      return `This page may not call ${this.blockedOrigin}. Add that to console.origins in the stack's configuration.`;
    const { message } = error as Error;
    if (error instanceof TypeError) return `${issuer} cannot be reached, or takes no calls from this page: ${message}`;
    if (message.includes("disposed window")) return "The browser blocked the new window. Allow it, and try again.";
    return `The sign-in with ${issuer} could not be finished: ${message}`;
  }
}
