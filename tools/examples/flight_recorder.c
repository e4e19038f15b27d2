/* A flight recorder: a 1 kHz sensor and a camera write rings, and one consumer follows both.
 *
 *     flight_recorder sensor &
 *     flight_recorder camera &
 *     flight_recorder watch [SECONDS] &
 *     kill -USR1 $!          # replays the last five seconds, or SECONDS, and carries on live
 *
 * Kill any of them, and start it again. The rows stay, and the consumer resumes from the place that
 * it keeps in the current directory. To end it all: replayring rm imu camera
 *
 * With `-d DIRECTORY` first, the tables are files there, and outlive a reboot:
 *
 *     flight_recorder -d /var/flight sensor &
 *     flight_recorder -d /var/flight camera &
 *     reboot
 *     flight_recorder -d /var/flight replay [SECONDS]    # the last seconds that were recorded
 *
 * After a power cut, each role refuses a table until `replayring check --recover` accepts it. */
#include <replayring.h>

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

/* What a device writes in place. Its content follows from the time, so the consumer can check it.
 */
struct motion {
    alignas(16) float accel[4];
};

struct frame {
    alignas(64) uint8_t pixels[120][160];
};

static const struct device {
    const char *table;
    const char *place; /* the file in which the consumer keeps its place */
    int64_t per_second;
    size_t bytes;
    uint8_t align;
} devices[] = {
    {"imu", "imu.place", 1000, sizeof(struct motion), alignof(struct motion)},
    {"camera", "camera.place", 30, sizeof(struct frame), alignof(struct frame)},
};

enum {
    DEVICES = 2,
    SECONDS_KEPT = 30
};

static const char *directory; /* NULL for shared memory */
static volatile sig_atomic_t stopping;

static int check(int status)
{
    if (status < 0) {
        fprintf(stderr, "flight_recorder: %s\n", rr_last_error());
        exit(1);
    }
    return status;
}

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * RR_SECOND + time.tv_nsec;
}

/* Whoever comes first makes the table. Opening it, and not replacing it, keeps the rows. */
static rr_table *open_table(const struct device *device)
{
    const rr_field fields[] = {{.name = "t", .dtype = RR_INT64},
                               {.name = "data",
                                .dtype = RR_UINT8,
                                .ndim = 1,
                                .shape = {(int64_t)device->bytes},
                                .align = device->align}};
    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/%s", directory ? directory : "", device->table);
    opts.name = directory ? NULL : device->table;
    opts.file = directory ? file : NULL;
    opts.if_exists = RR_IF_EXISTS_OPEN;
    opts.leases = 1;
    rr_table *table;
    check(rr_create(fields, 2, (uint64_t)device->per_second * SECONDS_KEPT, &opts, &table));
    return table;
}

/* The time of the table's newest row, or 0. */
static int64_t newest_time(rr_table *table)
{
    static struct frame unused;
    int64_t t = 0;
    int64_t id;
    size_t count;
    rr_buf row[] = {{&t, sizeof t}, {&unused, (size_t)rr_table_fields(table, &count)[1].shape[0]}};
    check(rr_latest(table, row, 2, NULL, &id));
    return t;
}

static void stop(int signal)
{
    stopping = signal;
}

static void produce(const struct device *device)
{
    signal(SIGTERM, stop);
    signal(SIGINT, stop);
    rr_table *table = open_table(device);
    rr_writer_opts opts = RR_WRITER_OPTS_INIT;
    opts.prefault = !directory;
    rr_writer *writer;
    check(rr_writer_open(table, &opts, &writer));
    int64_t t = newest_time(table);
    for (int64_t due = now(CLOCK_MONOTONIC); !stopping; due += RR_SECOND / device->per_second) {
        struct timespec until = {due / RR_SECOND, due % RR_SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        rr_buf row[2];
        check(rr_reserve(writer, row, 2, NULL));
        /* Only the wall clock goes on after a reboot. It may be set back, and a seek needs a "t"
         * that never decreases. */
        int64_t wall = now(CLOCK_REALTIME);
        t = *(int64_t *)row[0].data = wall > t ? wall : t + 1;
        if (device == &devices[0])
            *(struct motion *)row[1].data = (struct motion){{(float)(t % 251), 0, 9.81F}};
        else
            memset(row[1].data, (int)(t % 251), sizeof(struct frame));
        check(rr_commit(writer, NULL));
    }
    /* This is what lets a table on a disk outlive the reboot. */
    rr_writer_close(writer);
    rr_close(table);
}

/* The consumer's side of one device. */
struct channel {
    const struct device *device;
    rr_table *table;
    rr_follower *follower;
    int live;           /* writers, when it last looked; -1 at first */
    int64_t last_t;     /* of the last row that it handled */
    int64_t trigger;    /* the time of the trigger whose replay goes on, or 0 */
    int64_t since;      /* where that replay starts */
    uint64_t replayed;  /* rows, so far */
    int64_t next_chore; /* when it next looks at the writer, and keeps its place */
};

static void handle_row(struct channel *channel, int64_t t, const void *data)
{
    int found = channel->device == &devices[0] ? (int)((const struct motion *)data)->accel[0]
                                               : ((const struct frame *)data)->pixels[119][159];
    if (found != t % 251 || t <= channel->last_t) {
        fprintf(stderr, "%s: the row of t=%" PRId64 " is wrong\n", channel->device->table, t);
        exit(1);
    }
    channel->last_t = t;
    if (channel->trigger && t >= channel->trigger) {
        printf("%s: replayed %" PRIu64 " rows, and is live again\n", channel->device->table,
               channel->replayed);
        channel->trigger = 0;
    }
    channel->replayed += t >= channel->since;
}

/* Takes rows until none comes, as it must before it polls again. A lease spares the copy. */
static void take_rows(struct channel *channel)
{
    rr_lease *lease;
    while (check(rr_lease_rows(channel->follower, 256, 0, &lease)) == RR_OK && lease) {
        size_t stride;
        const char *t = rr_lease_data(lease, 0, &stride);
        const char *data = rr_lease_data(lease, 1, NULL);
        for (size_t i = 0; i < rr_lease_count(lease); i++)
            handle_row(channel, *(const int64_t *)(t + i * stride), data + i * stride);
        rr_lease_release(lease);
    }
}

static void replay(struct channel *channel, int64_t trigger, int64_t span)
{
    int64_t since = trigger - span;
    check(rr_seek_value(channel->follower, "t", (rr_buf){&since, sizeof since}));
    printf("%s: replaying from t=%" PRId64 "\n", channel->device->table, since);
    channel->trigger = trigger;
    channel->replayed = 0;
    channel->since = since;
    channel->last_t = 0;
}

/* The rename leaves the old place or the new one, whenever this process is killed. */
static void keep_place(const struct channel *channel)
{
    rr_buf state;
    check(rr_follower_state(channel->follower, &state));
    FILE *file = fopen("new.place", "wb");
    bool written = file && fwrite(state.data, state.size, 1, file) == 1;
    if (!file || fclose(file) != 0 || !written || rename("new.place", channel->device->place) != 0)
        perror(channel->device->place);
    free(state.data);
}

static void resume(const struct channel *channel)
{
    FILE *file = fopen(channel->device->place, "rb");
    if (!file)
        return;
    char bytes[256];
    rr_buf state = {bytes, fread(bytes, 1, sizeof bytes, file)};
    fclose(file);
    bool resumed = rr_follower_set_state(channel->follower, state) == RR_OK;
    printf("%s: %s\n", channel->device->table, resumed ? "resumed" : rr_last_error());
}

static void do_chores(struct channel *channel)
{
    keep_place(channel);
    int live = (int)rr_live_writers(channel->table);
    if (live != channel->live)
        printf("%s: %s\n", channel->device->table, live ? "a writer is live" : "no writer");
    channel->live = live;
    channel->next_chore = now(CLOCK_MONOTONIC) + RR_SECOND / 10;
}

static void listen_to(int loop, int fd, struct channel *channel)
{
    if (epoll_ctl(loop, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {channel}}) < 0) {
        perror("flight_recorder");
        exit(1);
    }
}

static void open_channel(struct channel *channel, const struct device *device, int loop)
{
    rr_follower_opts opts = RR_FOLLOWER_OPTS_INIT;
    opts.start = RR_START_NEWEST;
    *channel = (struct channel){.device = device, .table = open_table(device), .live = -1};
    check(rr_follower_open(channel->table, &opts, &channel->follower));
    resume(channel);
    listen_to(loop, check(rr_follower_fd(channel->follower)), channel);
}

static void watch(int64_t span)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    int signals = signalfd(-1, &wanted, 0);
    int loop = epoll_create1(0);
    listen_to(loop, signals, NULL);
    struct channel channels[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        open_channel(&channels[i], &devices[i], loop);

    for (struct signalfd_siginfo signal = {0}; signal.ssi_signo != SIGTERM;) {
        struct epoll_event event;
        if (epoll_wait(loop, &event, 1, -1) < 1)
            continue;
        struct channel *channel = event.data.ptr;
        if (channel) {
            take_rows(channel);
            /* A descriptor also wakes now and then while no rows come. */
            if (now(CLOCK_MONOTONIC) >= channel->next_chore)
                do_chores(channel);
        } else if (read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGUSR1) {
            for (int i = 0; i < DEVICES; i++)
                replay(&channels[i], now(CLOCK_REALTIME), span);
        }
    }
    for (int i = 0; i < DEVICES; i++) {
        printf("%s: lost %" PRIu64 " rows\n", devices[i].table,
               rr_follower_lost(channels[i].follower));
        rr_follower_close(channels[i].follower);
        rr_close(channels[i].table);
    }
}

/* Replays the end of what a device has recorded. It needs no writer. */
static void replay_end(const struct device *device, int64_t span)
{
    struct channel channel = {.device = device, .table = open_table(device)};
    check(rr_follower_open(channel.table, NULL, &channel.follower));
    replay(&channel, newest_time(channel.table), span);
    channel.trigger = 0;
    take_rows(&channel);
    printf("%s: replayed %" PRIu64 " rows\n", device->table, channel.replayed);
    rr_follower_close(channel.follower);
    rr_close(channel.table);
}

int main(int argc, char **argv)
{
    int first = argc > 2 && strcmp(argv[1], "-d") == 0 ? 3 : 1;
    directory = first > 1 ? argv[2] : NULL;
    const char *role = argc > first ? argv[first] : "";
    double seconds = argc > first + 1 ? strtod(argv[first + 1], NULL) : 5;
    int64_t span = seconds > 0 && seconds <= SECONDS_KEPT ? (int64_t)(seconds * 1e9) : 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(role, "sensor") == 0) {
        produce(&devices[0]);
    } else if (strcmp(role, "camera") == 0) {
        produce(&devices[1]);
    } else if (strcmp(role, "watch") == 0 && span) {
        watch(span);
    } else if (strcmp(role, "replay") == 0 && span) {
        for (int i = 0; i < DEVICES; i++)
            replay_end(&devices[i], span);
    } else {
        fprintf(stderr, "usage: flight_recorder [-d DIRECTORY] sensor | camera | watch [SECONDS] | "
                        "replay [SECONDS]\nSECONDS is at most 30\n");
        return 2;
    }
    return 0;
}
