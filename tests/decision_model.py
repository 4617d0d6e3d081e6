"""What the user has decided, in plain dicts: the model that the catalog is held against."""

from dataclasses import dataclass, field

MARKED = "SELECT mark_id, face_id, verdict, side FROM marked_faces JOIN marks ON id = mark_id"


@dataclass
class Model:
    """Every decision, as a dict from what it is about to what it says."""

    people: dict = field(default_factory=dict)  # id: (name, born, hidden)
    confirmations: dict = field(default_factory=dict)  # face: person
    rejections: dict = field(default_factory=dict)  # (face, person): True
    ignored: dict = field(default_factory=dict)  # face: True
    marked: dict = field(default_factory=dict)  # (mark, face): (verdict, side)

    @classmethod
    def read(cls, catalog):
        return cls(
            {row[0]: row[1:] for row in catalog.sql("SELECT id, name, born, hidden FROM people")},
            {row[0]: row[1] for row in catalog.sql("SELECT * FROM confirmations")},
            {row[:]: True for row in catalog.sql("SELECT * FROM rejections")},
            {row[0]: True for row in catalog.sql("SELECT * FROM ignored_faces")},
            {row[:2]: row[2:] for row in catalog.sql(MARKED)},
        )

    def drop_faces(self, faces):
        self.confirmations = {face: person for face, person in self.confirmations.items() if face not in faces}
        self.rejections = {key: True for key in self.rejections if key[0] not in faces}
        self.ignored = {face: True for face in self.ignored if face not in faces}
        self.marked = {key: said for key, said in self.marked.items() if key[1] not in faces}

    def drop_person(self, person):
        del self.people[person]
        self.confirmations = {face: owner for face, owner in self.confirmations.items() if owner != person}
        self.rejections = {key: True for key in self.rejections if key[1] != person}

    def confirm(self, face, person):
        self.confirmations[face] = person
        self.rejections.pop((face, person), None)
        self.ignored.pop(face, None)

    def take_back(self, before, after):
        for name, rows in vars(self).items():
            old, new = getattr(before, name), getattr(after, name)
            for key in new.keys() - old.keys():
                if name != "people":
                    rows.pop(key, None)
            rows.update({key: value for key, value in old.items() if new.get(key) != value})
        used = {*self.confirmations.values(), *(person for _, person in self.rejections)}
        for person in after.people.keys() - before.people.keys() - used:
            del self.people[person]
