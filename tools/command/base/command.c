/* Parses a subcommand's flags and operands, and prints its help and its failures. */
#include "base/command.h"

#include "base/quantity.h"
#include "replayring.h"

#include <ctype.h>
#include <getopt.h>
#include <grp.h>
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

/* The flag's short name, or 0. */
static char letter_of(const struct command *command, int flag)
{
    return command->letters && (size_t)flag < strlen(command->letters) ? command->letters[flag] : 0;
}

static void print_usage(FILE *to, const struct command *command)
{
    fprintf(to, "usage: replayring %s", command->name);
    for (int i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        struct phrase value = flag->value ? phrase(" %s", flag->value) : (struct phrase){""};
        if (letter_of(command, i))
            fprintf(to, " [-%c%s]", letter_of(command, i), value.text);
        fprintf(to, " [--%s%s]", flag->name, value.text);
    }
    fprintf(to, "%s%s\n", *command->operands ? " " : "", command->operands);
}

int print_help(const struct command *command)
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

/* `hint` goes with the complaint about an operand too many. */
static int run_with_operands(const struct arguments *arguments, const char *hint)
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
        return fail_usage(command, "unexpected argument \"%s\"%s", arguments->operands[most], hint);
    return command->run(arguments);
}

/* For a long option that getopt_long() refused. It sets `optopt` if it knew the name. */
static int fail_option(const struct command *command, const char *given)
{
    if (optopt >= FIRST_FLAG)
        return fail_usage(command, "unknown option %s; --%s takes no value", given,
                          command->flags[optopt - FIRST_FLAG].name);
    return fail_usage(command, "unknown option %s", given);
}

int run_command(const struct command *command, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    struct phrase letters = {":h"};
    for (int i = 0; i < count_flags(command); i++) {
        const struct flag *flag = &command->flags[i];
        options[i + 1] = (struct option){flag->name, flag->value != NULL, NULL, FIRST_FLAG + i};
        if (letter_of(command, i))
            extend_phrase(&letters, "%c%s", letter_of(command, i), flag->value ? ":" : "");
    }

    struct arguments arguments = {.command = command};
    struct phrase hint = {""};
    for (int found; (found = getopt_long(argc, argv, letters.text, options, NULL)) != -1;) {
        if (found == 'h')
            return print_help(command);
        if (found == ':')
            return fail_usage(command, "%s needs a value", argv[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
            return fail_usage(command, "unknown option -%c", optopt);
        if (found == '?')
            return fail_option(command, argv[optind - 1]);
        if (found < FIRST_FLAG)
            found = FIRST_FLAG + (int)(strchr(command->letters, found) - command->letters);
        arguments.values[found - FIRST_FLAG] = optarg ? optarg : "";
        if (optarg && optind < argc && is_unit(argv[optind]))
            hint = phrase("; write --%s %s%s, without the space",
                          command->flags[found - FIRST_FLAG].name, optarg, argv[optind]);
    }
    arguments.operands = argv + optind;
    arguments.count = argc - optind;
    return run_with_operands(&arguments, hint.text);
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
    for (int i = 0; i < count_flags(arguments->command); i++)
        if (strcmp(arguments->command->flags[i].name, name) == 0)
            return arguments->values[i];
    return NULL;
}

_Noreturn static void refuse_value(const struct arguments *arguments, const char *name,
                                   const char *wanted)
{
    exit(fail_usage(arguments->command, "--%s takes %s, not \"%s\"", name, wanted,
                    flag_value(arguments, name)));
}

void flag_duration(const struct arguments *arguments, const char *name, double *seconds)
{
    const char *value = flag_value(arguments, name);
    if (value && !(read_time(value, seconds) && *seconds >= 1e-3 && *seconds <= 1e9))
        refuse_value(arguments, name, "a time from 1ms to 1e9s, such as 0.5, 30s, 10min or 1h30m");
}

void flag_integer(const struct arguments *arguments, const char *name, int most, int *count)
{
    const char *value = flag_value(arguments, name);
    if (!value)
        return;
    uint64_t number;
    if (!read_count(value, &number) || number < 1 || number > (uint64_t)most)
        refuse_value(arguments, name, phrase("a whole number from 1 to %d", most).text);
    *count = (int)number;
}

void flag_rows(const struct arguments *arguments, const char *name, uint64_t *rows)
{
    const char *value = flag_value(arguments, name);
    if (value && !(read_count(value, rows) && *rows > 0))
        refuse_value(arguments, name,
                     "a whole number of rows from 1 to 4e18, such as 578,000 or 1.5M");
}

void flag_limit(const struct arguments *arguments, const char *name, uint64_t *count)
{
    const char *value = flag_value(arguments, name);
    if (value && !read_count(value, count))
        refuse_value(arguments, name, "a whole number from 0 to 4e18, such as 5 or 2k");
}

void flag_bytes(const struct arguments *arguments, const char *name, uint64_t *bytes)
{
    const char *value = flag_value(arguments, name);
    if (value && !(read_bytes(value, bytes) && *bytes > 0))
        refuse_value(arguments, name,
                     "a whole number of bytes from 1 to 4e18, or a size such as 2MiB or 1.5G");
}

void flag_mode(const struct arguments *arguments, const char *name, uint32_t *mode)
{
    const char *value = flag_value(arguments, name);
    if (!value)
        return;
    uint64_t number;
    if (!read_octal(value, &number) || number > 0777)
        refuse_value(arguments, name, "octal such as 660");
    *mode = (uint32_t)number;
}

void flag_group(const struct arguments *arguments, const char *name, uint64_t *group)
{
    const char *value = flag_value(arguments, name);
    const struct group *named = value ? getgrnam(value) : NULL;
    if (named)
        *group = named->gr_gid;
    else if (value && (value[strspn(value, "0123456789")] || !read_count(value, group)))
        refuse_value(arguments, name, "the name or number of one of this host's groups");
}

bool is_word(const char *value, const char *word)
{
    for (; *word; value++, word++)
        if (tolower((unsigned char)*value) != *word && !(*value == '-' && *word == '_'))
            return false;
    return !*value;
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
