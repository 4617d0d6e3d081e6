// Faces that cannot be shown: why not, what to do about it, and that nobody is asked about what they cannot see.

import { fill, h } from "./dom.js";
import { get, pause, sentence } from "./server.js";

const banner = document.getElementById("missing");
const firstMissing = () => document.querySelector("main [data-missing]")?.dataset.missing;

/** The cause and the cure for one face, or nothing if it can be shown after all. */
export async function explanation(faceId) {
  const { trouble } = await get(`face/${faceId}/trouble`).catch(() => ({}));
  const cure = "Connect its drive, or if it has moved, say where to and then reload this page: ";
  return (
    trouble && [h("p", {}, sentence(trouble.cause)), trouble.cure && h("p", {}, cure, h("code", {}, trouble.cure))]
  );
}

/** Look for placeholders in the view. Where they are all of some `data-evidence`, its answers are turned off. */
export async function checkPictures() {
  const evidence = [...document.querySelectorAll("main [data-evidence]")];
  const blind = evidence.some((part) => part.querySelector("img") && !part.querySelector("img:not([data-missing])"));
  for (const answers of document.querySelectorAll("main fieldset")) answers.disabled = blind;
  const faceId = firstMissing();
  if (faceId === banner.dataset.face) return;
  if (faceId) banner.dataset.face = faceId;
  else delete banner.dataset.face;
  const content = faceId && (await explanation(faceId));
  if (faceId === firstMissing()) fill(banner, content && [h("strong", {}, "Some faces cannot be shown"), content]);
}

/** Wait for the faces in an element to arrive, but not for long. */
export const picturesOf = (element) =>
  Promise.race([pause(2000), Promise.allSettled([...element.querySelectorAll("img")].map((image) => image.decode()))]);

document.addEventListener("picturemissing", checkPictures);
