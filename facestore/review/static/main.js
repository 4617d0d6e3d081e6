import { clusterView, looseView, personView, similarView } from "./faces.js";
import { listenToKeys } from "./keys.js";
import { start } from "./page.js";
import { peopleView } from "./people.js";
import { questionsView } from "./questions.js";
import { settingsView } from "./settings.js";
import { splitView } from "./split.js";

listenToKeys();
start({
  people: peopleView,
  person: personView,
  cluster: clusterView,
  faces: looseView,
  similar: similarView,
  split: splitView,
  questions: questionsView,
  settings: settingsView,
});
