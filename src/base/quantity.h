/* Quantities as people read them: "1.5 GiB", "2h 05m", "0.56 kWh". */
#ifndef JM_BASE_QUANTITY_H
#define JM_BASE_QUANTITY_H

/* Returned by value, so that `jm_bytes_text(n).text` can stand in an argument list. */
struct jm_quantity {
    char text[32];
};

struct jm_quantity jm_bytes_text(double bytes);
struct jm_quantity jm_duration_text(double seconds);
struct jm_quantity jm_energy_text(double joules);

/* To three digits or more, and shortened from a million on: "0.0312", "355", "12800", "1.28M". */
struct jm_quantity jm_number_text(double number);
/* A share that is close to 0% or 100% gets a decimal, not rounded to it. NAN gives "-". */
struct jm_quantity jm_percent_text(double percent);

#endif
