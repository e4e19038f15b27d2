/* A link over iceoryx's C binding. The subscriber polls, which is its quickest way, and the
 * publisher waits when the queue is full. harness/environments.py builds this where iceoryx is. */
#include "link.h"

#if __has_include(<iceoryx_binding_c/api.h>)

#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>
#include <string.h>
#include <unistd.h>

static iox_pub_t publisher;
static iox_sub_t subscriber;

static bool publish(void *message, size_t size)
{
    void *chunk;
    if (iox_pub_loan_chunk(publisher, &chunk, (uint32_t)size) != AllocationResult_SUCCESS)
        return false;
    memcpy(chunk, message, size);
    iox_pub_publish_chunk(publisher, chunk);
    return true;
}

static size_t take(void *messages, size_t size, size_t most)
{
    const void *chunk;
    enum iox_ChunkReceiveResult result;
    do
        result = iox_sub_take_chunk(subscriber, &chunk);
    while (result == ChunkReceiveResult_NO_CHUNK_AVAILABLE);
    if (result != ChunkReceiveResult_SUCCESS)
        return 0;
    memcpy(messages, chunk, size);
    iox_sub_release_chunk(subscriber, chunk);
    return most > 0;
}

struct link *iceoryx_link(const char *self, const char *other, size_t depth)
{
    static struct link link = {publish, take};
    static iox_pub_storage_t publisher_storage;
    static iox_sub_storage_t subscriber_storage;
    iox_set_loglevel(Iceoryx_LogLevel_Error);
    iox_runtime_init(self);

    iox_pub_options_t sending;
    iox_pub_options_init(&sending);
    sending.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
    publisher = iox_pub_init(&publisher_storage, "bench", "messages", self, &sending);

    iox_sub_options_t receiving;
    iox_sub_options_init(&receiving);
    receiving.queueCapacity = depth;
    receiving.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
    subscriber = iox_sub_init(&subscriber_storage, "bench", "messages", other, &receiving);

    while (!iox_pub_has_subscribers(publisher))
        usleep(1000);
    return &link;
}

#endif
