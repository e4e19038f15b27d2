/* Parses a subcommand's flags and operands, and prints its help and its failures. */
#include "base/command.h"

#include "replayring.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getopt_long() returns characters too, so a flag's number starts above them. */
#define FIRST_FLAG 256

static int count_flags(const struct command *command)
{
    int count = 0;
    while (count < MAX_FLAGS && command->flags[count].name)
        count++;
    return count;
}

static void print_usage(FILE *to, const struct command *command)
{
    fprintf(to, "usage: replayring %s", command->name);
    for (int i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        fprintf(to, " [--%s%s%s]", flag->name, flag->value ? " " : "",
                flag->value ? flag->value : "");
    }
    fprintf(to, "%s%s\n", *command->operands ? " " : "", command->operands);
}

static int print_help(const struct command *command)
{
    print_usage(stdout, command);
    printf("\n%s.\n\n", command->summary);
    for (int i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        printf("  --%-16s %s\n", phrase("%s %s", flag->name, flag->value ? flag->value : "").text,
               flag->help);
    }
    printf("  --%-16s show this\n", "help");
    return EXIT_SUCCESS;
}

static int run_with_operands(const struct arguments *arguments)
{
    const struct command *command = arguments->command;
    int least = 0, most = 0;
    for (const char *word = command->operands; *word; word += strspn(word, " ")) {
        least += *word != '[';
        most++;
        word += strcspn(word, " ");
    }
    if (arguments->count < least)
        return fail_usage(command, "%s needs %s", command->name, command->operands);
    if (arguments->count > most && !strstr(command->operands, "..."))
        return fail_usage(command, "unexpected argument \"%s\"", arguments->operands[most]);
    return command->run(arguments);
}

int run_command(const struct command *command, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        options[i + 1] = (struct option){flag->name, flag->value != NULL, NULL, FIRST_FLAG + i};
    }

    struct arguments arguments = {.command = command};
    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (found == 'h')
            return print_help(command);
        if (found == ':')
            return fail_usage(command, "%s needs a value", argv[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
            return fail_usage(command, "unknown option -%c", optopt);
        if (found == '?')
            return fail_usage(command, "unknown option %s", argv[optind - 1]);
        arguments.values[found - FIRST_FLAG] = optarg ? optarg : "";
    }
    arguments.operands = argv + optind;
    arguments.count = argc - optind;
    return run_with_operands(&arguments);
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
    for (int i = 0; i < count_flags(arguments->command); i++)
        if (strcmp(arguments->command->flags[i].name, name) == 0)
            return arguments->values[i];
    return NULL;
}

void flag_duration(const struct arguments *arguments, const char *name, double *seconds)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};

    const char *value = flag_value(arguments, name);
    if (!value)
        return;
    char *suffix;
    double number = strtod(value, &suffix);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *seconds = number * units[i].seconds;
        if (strcmp(suffix, units[i].suffix) == 0 && *seconds >= 1e-3 && *seconds <= 1e9)
            return;
    }
    exit(fail_usage(arguments->command,
                    "--%s takes a time from 1ms to 1e9s, such as 0.5, 30s or 5m, not \"%s\"", name,
                    value));
}

void flag_integer(const struct arguments *arguments, const char *name, int most, int *count)
{
    const char *value = flag_value(arguments, name);
    if (!value)
        return;
    char *end;
    long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > most)
        exit(fail_usage(arguments->command, "--%s takes a number from 1 to %d, not \"%s\"", name,
                        most, value));
    *count = (int)number;
}

__attribute__((format(printf, 1, 0))) static void print_error(const char *format, va_list values)
{
    char *message = format_printable(format, values);
    fflush(stdout);
    fprintf(stderr, "replayring: %s\n", message);
    free(message);
}

int fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_error(format, values);
    va_end(values);
    return EXIT_FAILURE;
}

int fail_in_library(void)
{
    return fail("%s", rr_last_error());
}

int fail_usage(const struct command *command, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_error(format, values);
    va_end(values);
    if (command)
        print_usage(stderr, command);
    else
        fputs("`replayring --help` lists the commands\n", stderr);
    return EXIT_USAGE;
}
