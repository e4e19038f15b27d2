/* A link and a feed over iceoryx's C binding. A link's subscriber polls, which is its quickest way,
 * and a feed's sleeps in a WaitSet. The publisher waits when a queue is full.
 * harness/environments.py builds this where iceoryx is. */
#include "feed.h"
#include "link.h"

#if __has_include(<iceoryx_binding_c/api.h>)

#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>
#include <iceoryx_binding_c/wait_set.h>
#include <string.h>
#include <unistd.h>

static iox_pub_t publisher;
static iox_sub_t subscriber;
static iox_ws_t wait_set;
static struct link ends;

static void copy(void *to, const void *from, size_t size)
{
    if (ends.in_place)
        copy_ends(to, from, size);
    else
        memcpy(to, from, size);
}

static bool publish(void *message, size_t size)
{
    void *chunk;
    if (iox_pub_loan_chunk(publisher, &chunk, (uint32_t)size) != AllocationResult_SUCCESS)
        return false;
    copy(chunk, message, size);
    iox_pub_publish_chunk(publisher, chunk);
    return true;
}

static size_t take(void *messages, size_t size, size_t most)
{
    const void *chunk;
    enum iox_ChunkReceiveResult result;
    while ((result = iox_sub_take_chunk(subscriber, &chunk)) ==
           ChunkReceiveResult_NO_CHUNK_AVAILABLE) {
        iox_notification_info_t notification;
        uint64_t missed;
        if (wait_set)
            iox_ws_wait(wait_set, &notification, 1, &missed);
    }
    if (result != ChunkReceiveResult_SUCCESS)
        return 0;
    copy(messages, chunk, size);
    iox_sub_release_chunk(subscriber, chunk);
    return most > 0;
}

static void join(const char *self)
{
    iox_set_loglevel(Iceoryx_LogLevel_Error);
    iox_runtime_init(self);
}

static void offer(const char *topic)
{
    static iox_pub_storage_t storage;
    iox_pub_options_t options;
    iox_pub_options_init(&options);
    options.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
    publisher = iox_pub_init(&storage, "bench", "messages", topic, &options);
}

static void subscribe(const char *topic, size_t depth)
{
    static iox_sub_storage_t storage;
    iox_sub_options_t options;
    iox_sub_options_init(&options);
    options.queueCapacity = depth;
    options.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
    subscriber = iox_sub_init(&storage, "bench", "messages", topic, &options);
}

struct link *iceoryx_link(const char *self, const char *other, size_t depth, int64_t in_place)
{
    ends = (struct link){publish, take, in_place};
    join(self);
    offer(self);
    subscribe(other, depth);
    while (!iox_pub_has_subscribers(publisher))
        usleep(1000);
    return &ends;
}

static bool send_message(const struct message *message)
{
    return publish((void *)message, sizeof *message);
}

static bool receive_message(struct message *message)
{
    return take(message, sizeof *message, 1);
}

static struct feed feed = {send_message, receive_message};

struct feed *iceoryx_feed_sender(const char *self, const char *topic)
{
    join(self);
    offer(topic);
    return &feed;
}

struct feed *iceoryx_feed_receiver(const char *self, const char *topic, size_t depth)
{
    static iox_ws_storage_t storage;
    join(self);
    subscribe(topic, depth);
    wait_set = iox_ws_init(&storage);
    iox_ws_attach_subscriber_event(wait_set, subscriber, SubscriberEvent_DATA_RECEIVED, 0, NULL);
    while (iox_sub_get_subscription_state(subscriber) != SubscribeState_SUBSCRIBED)
        usleep(1000);
    return &feed;
}

#endif
