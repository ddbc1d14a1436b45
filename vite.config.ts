import { defineConfig } from "vite";

export default defineConfig({
  root: "lib/console",
  base: "./",
  logLevel: "warn",
  // A build that the tests start would else hold React's slow, development form.
  define: { "process.env.NODE_ENV": '"production"' },
  oxc: { jsx: { development: false } },
  build: {
    emptyOutDir: true,
    // An inlined asset would need a looser content security policy.
    assetsInlineLimit: 0,
    // It is loaded once, from loopback or a CDN.
    chunkSizeWarningLimit: 2000,
    // Libraries mark their modules "use client", which means something only to a server that renders React.
    rolldownOptions: {
      onLog: (level, log, show) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : show(level, log)),
    },
  },
});
