/* The replayring command: finds the subcommand, and runs it. */
#include "base/command.h"
#include "replayring.h"
#include "subcommands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SUBCOMMANDS is the list in meson.build, as SUBCOMMAND(demo) SUBCOMMAND(ls) and so on. */
#define SUBCOMMAND(name) extern const struct command name##_command;
SUBCOMMANDS
#undef SUBCOMMAND

#define SUBCOMMAND(name) &name##_command,
static const struct command *const commands[] = {SUBCOMMANDS};

static void print_overview(FILE *to)
{
    fputs("usage: replayring COMMAND [ARGUMENTS]\n\n"
          "Watches and manages replay buffers in shared memory.\n\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-20s %s\n", phrase("%s %s", commands[i]->name, commands[i]->operands).text,
                commands[i]->summary);
    fputs("\n`replayring COMMAND --help` lists a command's options; --version gives the version.\n"
          "Tables live in /dev/shm, or in $REPLAYRING_DIR.\n",
          to);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
        strcmp(argv[0], "help") == 0) {
        const struct command *topic = argc > 1 ? find_command(argv[1]) : NULL;
        if (topic)
            return print_help(topic);
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("replayring %s\n", rr_version());
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(argv[0]);
    if (command)
        return run_command(command, argc, argv);
    return fail_usage(NULL, "unknown %s \"%s\"", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

int main(int argc, char **argv)
{
    text_init();
    int status = dispatch(argc > 0 ? argc - 1 : 0, argv + 1);
    if (fflush(stdout) != 0)
        return fail("cannot write the output: %s", strerror(errno));
    return ferror(stdout) ? fail("cannot write the output") : status;
}
