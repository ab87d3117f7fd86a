/* What vendor libraries do on a bad day. Each variable names the function that does it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_set_to(const char *variable, const char *text) {
  const char *value = getenv(variable);
  return value && strcmp(value, text) == 0;
}

static void hang(void) {
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
  for (;;) pause();
}

/* For every function, STANDIN_CALL_MICROSECONDS is a delay, and STANDIN_CALL_LOG gets a line. */
static void mischief(const char *function) {
  if (getenv("STANDIN_CALL_MICROSECONDS")) usleep(atoi(getenv("STANDIN_CALL_MICROSECONDS")));
  FILE *log = getenv("STANDIN_CALL_LOG") ? fopen(getenv("STANDIN_CALL_LOG"), "a") : NULL;
  if (log) fprintf(log, "%s\n", function), fclose(log);
  if (is_set_to("STANDIN_SLOW", function)) usleep(1000 * atoi(getenv("STANDIN_SLOW_MS")));
  if (is_set_to("STANDIN_LIMIT_FILES", function) && sysconf(_SC_OPEN_MAX) > 1024) abort();
  if (is_set_to("STANDIN_PRINT", function)) {
    puts("[\"done\"]\nWARNING: a banner from the library");
    fflush(stdout);
    fputs("and one on stderr\n", stderr);
  }
  if (is_set_to("STANDIN_CRASH", function)) {
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  if (is_set_to("STANDIN_HANG", function)) hang();
}
