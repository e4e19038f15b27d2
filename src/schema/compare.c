#include "schema/compare.h"

#include "base/error.h"
#include "base/text.h"

#define DIFFER(what, format, ...)                                                                  \
    rri_fail(RR_EXISTS, "%s: it has " format ", and this call asks for " format, what, __VA_ARGS__)

struct field_text {
    char text[RRI_MESSAGE / 3];
};

/* `"obs" uint8[84, 84] compressed`, or "no more fields". */
static struct field_text describe_field(const struct rri_schema *schema, size_t index)
{
    if (index == schema->count)
        return (struct field_text){"no more fields"};
    const rr_field *field = &schema->fields[index];
    struct field_text words = {""};
    rri_append(words.text, sizeof words.text, "\"%.200s\" %s%s%s", field->name,
               field->text ? "str" : rri_type_of(field).text, field->finite ? " finite" : "",
               field->compress ? " compressed" : "");
    if (field->is_mutable)
        rri_append(words.text, sizeof words.text, " mutable");
    if (field->stacked)
        rri_append(words.text, sizeof words.text, " stacked=%u", field->stacked);
    if (field->align)
        rri_append(words.text, sizeof words.text, " align=%u", field->align);
    return words;
}

static int compare_fields(const struct rri_schema *found, const struct rri_schema *wanted)
{
    for (size_t i = 0; i < rri_max(found->count, wanted->count); i++) {
        struct field_text has = describe_field(found, i);
        struct field_text asked = describe_field(wanted, i);
        /* Texts that are alike are both of a field, but may have cut its name short. */
        if (strcmp(has.text, asked.text) != 0 ||
            strcmp(found->fields[i].name, wanted->fields[i].name) != 0)
            return DIFFER("fields", "%s", has.text, asked.text);
    }
    return RR_OK;
}

static int fail_setting(const char *name, double found, double wanted)
{
    /* Users give it in seconds. */
    double unit = strcmp(name, "stall_timeout") == 0 ? (double)RR_SECOND : 1;
    return DIFFER(name, "%.15g", found / unit, wanted / unit);
}

int rri_config_compare(const struct rri_config *found, const struct rri_config *wanted)
{
    RRI_TRY(compare_fields(&found->schema, &wanted->schema));
    struct rri_settings asked = wanted->settings;
    /* Another release may have chosen otherwise. */
    if (wanted->chose_block_bytes)
        asked.block_bytes = found->settings.block_bytes;
#define COMPARE(member, name)                                                                      \
    if (found->settings.member != asked.member)                                                    \
        return fail_setting(name, (double)found->settings.member, (double)asked.member);
    RRI_EACH_SETTING(COMPARE)
    if (found->layout.capacity != wanted->layout.capacity)
        return DIFFER("capacity", "%s", rri_number(found->layout.capacity).text,
                      rri_number(wanted->layout.capacity).text);
    for (uint32_t seat = 0; seat < asked.writers; seat++) {
        if (found->geometry[seat].capacity != wanted->geometry[seat].capacity)
            return DIFFER("capacity", "%s for writer %u",
                          rri_number(rri_seat_capacity(found, seat)).text, seat,
                          rri_number(rri_seat_capacity(wanted, seat)).text, seat);
    }
    for (uint32_t i = 0; i < asked.consumer_count; i++) {
        if (strcmp(found->consumers[i], wanted->consumers[i]) != 0)
            return DIFFER("consumers", "\"%s\"", found->consumers[i], wanted->consumers[i]);
    }
    return RR_OK;
}
