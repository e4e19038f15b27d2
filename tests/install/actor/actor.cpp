// Adds one constant row to the table "actor", whose only field is float32[3].
#include <replayring.h>

#include <array>
#include <iostream>

int main()
{
    const std::array<float, 3> obs = {{1, 2, 3}};
    const rr_buf row = rr_const_buf(obs.data(), sizeof obs);
    rr_table *table = nullptr;
    rr_writer *writer = nullptr;
    const bool failed = rr_open("actor", nullptr, &table) < 0 ||
                        rr_writer_open(table, nullptr, &writer) < 0 ||
                        rr_add(writer, &row, 1, nullptr) < 0;
    if (failed)
        std::cerr << rr_last_error() << '\n';
    rr_writer_close(writer);
    rr_close(table);
    return failed;
}
