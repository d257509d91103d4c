sketchsat_room(cost sketchsat_lang)
